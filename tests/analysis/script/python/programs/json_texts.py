import json

config = json.loads(' {"tile": [8, -0, 2.5e1, 1E-2], "b": {"on": true, "off": false}, "a": null, "tile2": "é\\n\\/"} ')
assert config == {"tile": [8, 0, 25.0, 0.01], "b": {"on": True, "off": False}, "a": None, "tile2": "é\n/"}
assert list(config) == ["tile", "b", "a", "tile2"] and type(config["tile"][2]) is float
assert json.loads('{"a": 1, "a": [[], {}]}') == {"a": [[], {}]}
assert json.dumps({"b": (1, 2.0, None), 3: 'a"/\t', "": True}) == '{"b": [1, 2.0, null], "3": "a\\"/\\t", "": true}'
assert json.dumps({"b": {"d": 1e30, "c": []}, "a": {}}, sort_keys=True) == '{"a": {}, "b": {"c": [], "d": 1e+30}}'
