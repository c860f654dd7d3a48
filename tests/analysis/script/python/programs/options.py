# ruff: noqa: SIM105
import optparse

import click
from absl import app, flags

parser = optparse.OptionParser(usage="text")
parser.add_option("-t", "--tile-size", type="int", default="8")
parser.add_option("-v", action="store_true", dest="verbose")
group = optparse.OptionGroup(parser, "more")
group.add_option("-q", action="store_false", dest="verbose", default=True)
parser.add_option_group(group)
parser.add_option("-n", "--name")
parser.set_defaults(depth=2)
options, rest = parser.parse_args()
assert (options.tile_size, options.verbose, options.depth, options.name or "none", len(rest)) == (8, True, 2, "none", 0)

FLAGS = flags.FLAGS
TILE = flags.DEFINE_integer("tile", "16", "help")
flags.DEFINE_float("scale", 2, "help")
flags.DEFINE_enum("scope", default="shared", enum_values=["shared", "local"], help="help")
flags.DEFINE_boolean("fast", False, "help")
flags.DEFINE_string("log", None, "help")
seen = []


def main(argv):
    FLAGS.tile += len(argv)
    seen.append((TILE.value, str(FLAGS.scale), FLAGS.scope, FLAGS.fast, FLAGS.log is None))


@click.command()
@click.option("-t", "--Tile-Size", default=4, help="help")
@click.option("--depth", "levels", type=click.INT, default="2")
@click.option("--fast/--slow", default=True)
@click.option("--check", is_flag=True)
@click.option("--log")
@click.argument("scope", type=click.Choice(["shared", "local"]), default="local")
def command(tile_size, levels, fast, check, log, scope):
    seen.append((tile_size, levels, fast, check, log is None, scope))


try:
    app.run(main)
except SystemExit:
    pass
try:
    command()
except SystemExit:
    pass
assert seen == [(17, "2.0", "shared", False, True), (4, 2, True, False, True, "local")]
