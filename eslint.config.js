// scripts/lint installs ESLint outside the tree, and points NODE_PATH to it.
const js = require("@eslint/js");

const grammarDsl = "alias blank choice field grammar optional prec repeat repeat1 seq token".split(" ");

module.exports = [
  js.configs.recommended,
  {
    rules: {
      eqeqeq: "error",
      "no-unused-vars": ["error", { argsIgnorePattern: "^_" }],
      "no-var": "error",
      "prefer-const": "error",
    },
  },
  { files: ["eslint.config.js"], languageOptions: { sourceType: "commonjs" } },
  {
    files: ["grammar/**"],
    languageOptions: { globals: Object.fromEntries(grammarDsl.map((name) => [name, "readonly"])) },
  },
];
