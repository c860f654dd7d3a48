import argparse


class Quiet(argparse.ArgumentParser):
    def error(self, message):
        raise ValueError(message)


class Tiles(Quiet):
    def __init__(self, tile):
        super().__init__(description="text")
        self.add_argument("--tile", type=int, default=tile)
        self.add_argument_group("more").add_argument("--depth", type=int, default=2)

    def parse_args(self, *args):
        options = super().parse_args(*args)
        options.area = options.tile**2
        return options


quiet = Quiet(prog="name")
quiet.add_argument("--fast", action="store_true")
assert quiet.parse_args().fast is False
assert Tiles(4).parse_args().area == 16 and Tiles(4).parse_args(["--depth", "3"]).depth == 3
