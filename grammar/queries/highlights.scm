; General patterns come first: where several capture a node, the last one counts.

(identifier) @variable

((identifier) @type
  (#match? @type "^[A-Z].*[a-z]"))

((identifier) @constant
  (#match? @constant "^[A-Z][A-Z0-9_]+$"))

((identifier) @variable.builtin
  (#match? @variable.builtin "^(self|cls)$"))

(attribute name: (identifier) @property)
(keyword_pattern name: (identifier) @property)
(parameter name: (identifier) @variable.parameter)
(keyword_argument name: (identifier) @variable.parameter)

(import_statement item: (import_item name: (dotted_name (identifier) @module)))
(from_statement module: (dotted_name (identifier) @module))

(function_definition name: (identifier) @function)
(call function: (identifier) @function.call)
(call function: (attribute name: (identifier) @function.method.call))

(class_definition name: (identifier) @type)
(class_pattern class: (dotted_name (identifier) @type .))
(type_alias name: (identifier) @type)
(type_parameter name: (identifier) @type)

; Literals

[(none) (ellipsis)] @constant.builtin
[(true) (false)] @boolean
(integer) @number
[(float) (imaginary)] @number.float
[(string) (string_start) (string_content) (string_end)] @string
(comment) @comment

; Keywords

[
  "as" "assert" "async" "await" "class" "del" "global" "nonlocal" "type" "with"
  (pass_statement)
] @keyword
["if" "elif" "else" "match" "case"] @keyword.conditional
["for" "while" (break_statement) (continue_statement)] @keyword.repeat
["def" "lambda"] @keyword.function
["return" "yield"] @keyword.return
["try" "except" "finally" "raise"] @keyword.exception
["import" "from"] @keyword.import
["and" "or" "not" "in" "is"] @keyword.operator

; Signs

[
  "+" "-" "*" "/" "//" "%" "@" "**" "<<" ">>" "&" "|" "^" "~"
  "+=" "-=" "*=" "/=" "//=" "%=" "@=" "**=" "<<=" ">>=" "&=" "|=" "^="
  "<" "<=" "==" "!=" ">=" ">" "=" ":=" "->"
] @operator
["(" ")" "[" "]" "{" "}"] @punctuation.bracket
["," "." ":" ";"] @punctuation.delimiter

(interpolation ["{" "}"] @punctuation.special)
(conversion) @punctuation.special

; Decorators

(decorator "@" @attribute)
(decorator value: (identifier) @attribute)
(decorator value: (attribute name: (identifier) @attribute))
(decorator value: (call function: (identifier) @attribute))
(decorator value: (call function: (attribute name: (identifier) @attribute)))
