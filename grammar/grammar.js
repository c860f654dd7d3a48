/**
 * @file Python 3.12, as Heddle reads it.
 *
 * Like CPython's own first pass, the grammar is a cover: targets are parsed as expressions, and parameters and
 * arguments in any order. It also accepts the shapes that a file has while it is typed (a header with no body, a block
 * or a clause with no header), so that an error never needs more than its own line to recover.
 */

/* global grammar, alias, choice, field, optional, prec, repeat, repeat1, seq, token */

const [LAMBDA, CONDITIONAL, CLAUSE, OR, AND, NOT, COMPARE, BIT_OR, BIT_XOR, BIT_AND, SHIFT, SUM, PRODUCT, UNARY, POWER,
  AWAIT, POSTFIX] = Array.from({ length: 17 }, (_, index) => index + 1);

const BINARY_OPERATORS = [
  [prec.left, BIT_OR, ['|']],
  [prec.left, BIT_XOR, ['^']],
  [prec.left, BIT_AND, ['&']],
  [prec.left, SHIFT, ['<<', '>>']],
  [prec.left, SUM, ['+', '-']],
  [prec.left, PRODUCT, ['*', '/', '//', '%', '@']],
  [prec.right, POWER, ['**']],
];

const DIGITS = /[0-9](_?[0-9])*/;
const EXPONENT = seq(/[eE][+-]?/, DIGITS);
const FLOAT = choice(
  seq(choice(seq(DIGITS, '.', optional(DIGITS)), seq('.', DIGITS)), optional(EXPONENT)),
  seq(DIGITS, EXPONENT),
);

const oneOf = (items) => (items.length === 1 ? items[0] : choice(...items));
const separated = (separator, item) => seq(item, repeat(seq(separator, item)));
/** One or more items, and perhaps a last comma. */
const commas = (item) => seq(separated(',', item), optional(','));
/** Items with at least one comma: what makes a tuple. */
const withComma = (item) => seq(item, choice(',', seq(repeat1(seq(',', item)), optional(','))));

const isAsync = optional(field('async', 'async'));

/** A string with no fields, in one kind of quote. */
function quoted(quote) {
  const escape = /\\(\r\n|[^\r]|\r)/;
  const short = choice(new RegExp(`[^${quote}\\\\\\r\\n]`), escape);
  const long = seq(optional(choice(quote, quote.repeat(2))), choice(new RegExp(`[^${quote}\\\\]`), escape));
  return choice(seq(quote, repeat(short), quote), seq(quote.repeat(3), repeat(long), quote.repeat(3)));
}

export default grammar({
  name: 'heddle',

  word: ($) => $.identifier,

  // In the order of `Token` in src/scanner.c.
  externals: ($) => [
    $._newline,
    $._indent,
    $._dedent,
    $.comment,
    $._comment_end,
    $._match,
    '(', '[', '{', ')', ']', '}',
    $.string_start,
    $.string_content,
    $.string_end,
    $._spec_colon,
    $._skipped, // In no rule, so it always ends up in an ERROR node.
  ],

  extras: ($) => [$.comment, $._comment_end, /[ \t\f\r\n]|\\[\r\n]/],

  inline: ($) => [$._simple_statement, $._compound_statement, $._named, $._element, $._elements, $._value, $._target,
    $._targets, $._name],

  // `with (a, b)` may go on with `:` or with `as`. No other input makes the parser fork.
  conflicts: ($) => [[$.with_item, $.tuple], [$.with_item, $.parenthesized]],

  rules: {
    module: ($) => repeat($._line),

    // Lines and blocks.

    _line: ($) => choice($._simple_line, $._compound_statement, $.stray_block, $.stray_clause, $._newline),
    _simple_line: ($) => seq(separated(';', $._simple_statement), optional(';'), $._newline),
    block: ($) => seq($._indent, repeat($._line), $._dedent),
    _suite: ($) => prec.right(seq(':', choice(
      field('body', alias($._simple_line, $.block)),
      seq($._newline, optional(field('body', $.block))),
    ))),

    stray_block: ($) => $.block,
    stray_clause: ($) => choice($.elif_clause, $.else_clause, $.except_clause, $.finally_clause),

    // Simple statements.

    _simple_statement: ($) => choice(
      $.expression_statement, $.assignment, $.augmented_assignment, $.annotated_assignment, $.type_alias,
      $.delete_statement, $.pass_statement, $.break_statement, $.continue_statement, $.return_statement,
      $.raise_statement, $.assert_statement, $.import_statement, $.from_statement, $.global_statement,
      $.nonlocal_statement,
    ),

    expression_statement: ($) => field('value', $._value),
    assignment: ($) => seq(repeat1(seq(field('target', $._value), '=')), field('value', $._value)),
    augmented_assignment: ($) => seq(
      field('target', $._value),
      field('operator', choice(...BINARY_OPERATORS.flatMap(([, , signs]) => signs.map((sign) => `${sign}=`)))),
      field('value', $._value),
    ),
    annotated_assignment: ($) => seq(
      field('target', $._value), ':', field('annotation', $._expression), optional(seq('=', field('value', $._value))),
    ),
    type_alias: ($) => seq(
      'type', field('name', $.identifier), optional(field('type_parameters', $.type_parameters)),
      '=', field('value', $._expression),
    ),
    delete_statement: ($) => seq('del', commas(field('target', $._expression))),
    pass_statement: () => 'pass',
    break_statement: () => 'break',
    continue_statement: () => 'continue',
    return_statement: ($) => seq('return', optional(field('value', $._elements))),
    raise_statement: ($) => seq(
      'raise', optional(seq(field('exception', $._expression), optional(seq('from', field('cause', $._expression))))),
    ),
    assert_statement: ($) => seq(
      'assert', field('condition', $._expression), optional(seq(',', field('message', $._expression))),
    ),
    global_statement: ($) => seq('global', separated(',', field('name', $.identifier))),
    nonlocal_statement: ($) => seq('nonlocal', separated(',', field('name', $.identifier))),

    import_statement: ($) => seq('import', separated(',', field('item', $.import_item))),
    from_statement: ($) => seq(
      'from',
      choice(field('module', $.dotted_name), seq(field('level', $.dots), optional(field('module', $.dotted_name)))),
      'import',
      choice(
        field('wildcard', '*'),
        separated(',', field('item', $.import_item)),
        seq('(', commas(field('item', $.import_item)), ')'),
      ),
    ),
    import_item: ($) => seq(field('name', $.dotted_name), optional(seq('as', field('alias', $.identifier)))),
    dotted_name: ($) => separated('.', $.identifier),
    dots: () => repeat1(choice('.', '...')),

    // Compound statements.

    _compound_statement: ($) => choice(
      $.if_statement, $.while_statement, $.for_statement, $.with_statement, $.try_statement, $.match_statement,
      $.function_definition, $.class_definition, $.decorated_definition,
    ),

    if_statement: ($) => prec.right(seq(
      'if', field('condition', $._named), $._suite,
      repeat(field('alternative', $.elif_clause)), optional(field('alternative', $.else_clause)),
    )),
    elif_clause: ($) => seq('elif', field('condition', $._named), $._suite),
    else_clause: ($) => seq('else', $._suite),
    while_statement: ($) => prec.right(seq(
      'while', field('condition', $._named), $._suite, optional(field('alternative', $.else_clause)),
    )),
    for_statement: ($) => prec.right(seq(
      isAsync, 'for', field('target', $._targets), 'in', field('iterable', $._elements), $._suite,
      optional(field('alternative', $.else_clause)),
    )),
    with_statement: ($) => seq(
      isAsync, 'with',
      choice(
        separated(',', field('item', $.with_item)),
        prec.dynamic(1, seq('(', commas(field('item', $.with_item)), ')')),
      ),
      $._suite,
    ),
    with_item: ($) => seq(field('value', $._expression), optional(seq('as', field('target', $._target)))),
    try_statement: ($) => prec.right(seq(
      'try', $._suite, repeat(field('handler', $.except_clause)),
      optional(field('alternative', $.else_clause)), optional(field('finalizer', $.finally_clause)),
    )),
    except_clause: ($) => seq(
      'except',
      optional(seq(
        optional(field('star', '*')), field('type', $._expression), optional(seq('as', field('name', $.identifier))),
      )),
      $._suite,
    ),
    finally_clause: ($) => seq('finally', $._suite),

    decorated_definition: ($) => prec.right(seq(
      repeat1(field('decorator', $.decorator)),
      optional(field('definition', choice($.function_definition, $.class_definition))),
    )),
    decorator: ($) => seq('@', field('value', $._named), $._newline),
    function_definition: ($) => seq(
      isAsync, 'def', field('name', $.identifier), optional(field('type_parameters', $.type_parameters)),
      field('parameters', $.parameters), optional(seq('->', field('returns', $._expression))), $._suite,
    ),
    class_definition: ($) => seq(
      'class', field('name', $.identifier), optional(field('type_parameters', $.type_parameters)),
      optional(field('arguments', $.arguments)), $._suite,
    ),

    type_parameters: ($) => seq('[', commas($.type_parameter), ']'),
    type_parameter: ($) => choice(
      seq(field('name', $.identifier), optional(seq(':', field('bound', $._expression)))),
      seq(field('star', choice('*', '**')), field('name', $.identifier)),
    ),
    parameters: ($) => seq('(', optional(commas(choice($.parameter, $.separator))), ')'),
    parameter: ($) => seq(
      optional(field('star', choice('*', '**'))), field('name', $.identifier),
      optional(seq(':', field('annotation', $._element))), optional(seq('=', field('default', $._expression))),
    ),
    lambda_parameters: ($) => commas(choice(alias($._lambda_parameter, $.parameter), $.separator)),
    _lambda_parameter: ($) => seq(
      optional(field('star', choice('*', '**'))), field('name', $.identifier),
      optional(seq('=', field('default', $._expression))),
    ),
    separator: () => choice('/', '*'),

    // Pattern matching. The scanner knows `match` for a keyword by the colon that ends its line.

    match_statement: ($) => prec.right(seq(
      alias($._match, 'match'), field('subject', choice($._named, alias($._subjects, $.tuple))), ':', $._newline,
      optional(field('body', $.cases)),
    )),
    _subjects: ($) => withComma(choice($._named, $.starred)),
    cases: ($) => seq($._indent, repeat(choice($.case_clause, $.stray_block, $._newline)), $._dedent),
    case_clause: ($) => seq(
      'case', field('pattern', choice($._pattern, alias($._open_sequence, $.sequence_pattern))),
      optional(seq('if', field('guard', $._named))), $._suite,
    ),

    _pattern: ($) => choice($.as_pattern, $.or_pattern, $._closed_pattern),
    _closed_pattern: ($) => choice(
      $.dotted_name, $.literal_pattern, $.group_pattern, $.sequence_pattern, $.mapping_pattern, $.class_pattern,
    ),
    _sequence_item: ($) => choice($._pattern, $.star_pattern),
    _open_sequence: ($) => withComma($._sequence_item),
    as_pattern: ($) => seq(
      field('pattern', choice($.or_pattern, $._closed_pattern)), 'as', field('name', $.identifier),
    ),
    or_pattern: ($) => seq($._closed_pattern, repeat1(seq('|', $._closed_pattern))),
    literal_pattern: ($) => choice(
      $.none, $.true, $.false, $.string, $.concatenation, $._signed, alias($._complex, $.binary),
    ),
    _number: ($) => choice($.integer, $.float, $.imaginary),
    _signed: ($) => choice($._number, alias($._negative, $.unary)),
    _negative: ($) => seq(field('operator', '-'), field('operand', $._number)),
    _complex: ($) => seq(field('left', $._signed), field('operator', choice('+', '-')), field('right', $.imaginary)),
    group_pattern: ($) => seq('(', $._pattern, ')'),
    sequence_pattern: ($) => choice(
      seq('[', optional(commas($._sequence_item)), ']'),
      seq('(', optional($._open_sequence), ')'),
    ),
    star_pattern: ($) => seq('*', field('name', $.identifier)),
    mapping_pattern: ($) => seq('{', optional(commas(choice($.pair_pattern, $.rest_pattern))), '}'),
    pair_pattern: ($) => seq(field('key', choice($.literal_pattern, $.dotted_name)), ':', field('pattern', $._pattern)),
    rest_pattern: ($) => seq('**', field('name', $.identifier)),
    class_pattern: ($) => seq(
      field('class', $.dotted_name),
      '(', optional(commas(field('argument', choice($._pattern, $.keyword_pattern)))), ')',
    ),
    keyword_pattern: ($) => seq(field('name', $.identifier), '=', field('pattern', $._pattern)),

    // Where an expression stands decides what else may stand there.

    _name: ($) => choice($.identifier, alias('type', $.identifier)),
    _named: ($) => choice($._expression, $.named_expression),
    _element: ($) => choice($._expression, $.starred),
    _elements: ($) => choice($._element, alias($._bare_tuple, $.tuple)),
    _bare_tuple: ($) => withComma($._element),
    _value: ($) => choice($._elements, $.yield),
    _target: ($) => choice($._operand, alias($._starred_target, $.starred)),
    _starred_target: ($) => seq('*', field('value', $._operand)),
    _targets: ($) => choice($._target, alias($._target_tuple, $.tuple)),
    _target_tuple: ($) => withComma($._target),

    named_expression: ($) => seq(field('name', $._name), ':=', field('value', $._expression)),
    starred: ($) => seq('*', field('value', $._expression)),
    double_starred: ($) => seq('**', field('value', $._expression)),
    yield: ($) => seq('yield', optional(choice(
      field('value', $._elements), seq('from', field('iterable', $._expression)),
    ))),

    // Operators.

    _expression: ($) => choice($._operand, $.comparison, $.not, $.boolean, $.conditional, $.lambda),
    _operand: ($) => choice(
      $._name, $.none, $.true, $.false, $.ellipsis, $.integer, $.float, $.imaginary,
      $.string, $.formatted_string, $.concatenation, $.parenthesized, $.tuple, $.list, $.set, $.dictionary,
      $.generator, $.list_comprehension, $.set_comprehension, $.dictionary_comprehension,
      $.attribute, $.subscript, $.call, $.await, $.unary, $.binary,
    ),

    lambda: ($) => prec.right(LAMBDA, seq(
      'lambda', optional(field('parameters', $.lambda_parameters)), ':', field('body', $._expression),
    )),
    conditional: ($) => prec.right(CONDITIONAL, seq(
      field('consequence', $._expression), 'if', field('condition', $._expression),
      'else', field('alternative', $._expression),
    )),
    boolean: ($) => choice(...[[OR, 'or'], [AND, 'and']].map(([level, word]) => prec.left(level, seq(
      field('left', $._expression), field('operator', word), field('right', $._expression),
    )))),
    not: ($) => prec(NOT, seq(field('operator', 'not'), field('operand', $._expression))),
    comparison: ($) => prec.left(COMPARE, seq(
      field('left', $._operand),
      repeat1(seq(
        field('operator', choice('<', '<=', '==', '!=', '>=', '>', 'in', 'is', $.not_in, $.is_not)),
        field('right', $._operand),
      )),
    )),
    not_in: () => seq('not', 'in'),
    is_not: () => seq('is', 'not'),
    binary: ($) => choice(...BINARY_OPERATORS.map(([associate, level, signs]) => associate(level, seq(
      field('left', $._operand), field('operator', oneOf(signs)), field('right', $._operand),
    )))),
    unary: ($) => prec(UNARY, seq(field('operator', choice('+', '-', '~')), field('operand', $._operand))),
    await: ($) => prec(AWAIT, seq('await', field('value', $._operand))),

    attribute: ($) => prec(POSTFIX, seq(field('value', $._operand), '.', field('name', $.identifier))),
    subscript: ($) => prec(POSTFIX, seq(
      field('value', $._operand), '[', commas(field('index', choice($._named, $.starred, $.slice))), ']',
    )),
    slice: ($) => seq(
      optional(field('lower', $._expression)), ':', optional(field('upper', $._expression)),
      optional(seq(':', optional(field('step', $._expression)))),
    ),
    call: ($) => prec(POSTFIX, seq(
      field('function', $._operand), field('arguments', choice($.arguments, $.generator)),
    )),
    arguments: ($) => seq(
      '(', optional(commas(choice($._named, $.starred, $.double_starred, $.keyword_argument))), ')',
    ),
    keyword_argument: ($) => seq(field('name', $._name), '=', field('value', $._expression)),

    // Displays.

    parenthesized: ($) => seq('(', choice($._named, $.yield), ')'),
    tuple: ($) => seq('(', optional(withComma(choice($._named, $.starred))), ')'),
    list: ($) => seq('[', optional(commas(choice($._named, $.starred))), ']'),
    set: ($) => seq('{', commas(choice($._named, $.starred)), '}'),
    dictionary: ($) => seq('{', optional(commas(choice($.pair, $.double_starred))), '}'),
    pair: ($) => seq(field('key', $._expression), ':', field('value', $._expression)),

    generator: ($) => seq('(', field('element', $._named), $._clauses, ')'),
    list_comprehension: ($) => seq('[', field('element', $._named), $._clauses, ']'),
    set_comprehension: ($) => seq('{', field('element', $._named), $._clauses, '}'),
    dictionary_comprehension: ($) => seq('{', field('element', $.pair), $._clauses, '}'),
    _clauses: ($) => seq(field('clause', $.for_clause), repeat(field('clause', choice($.for_clause, $.if_clause)))),
    for_clause: ($) => prec(CLAUSE, seq(
      isAsync, 'for', field('target', $._targets), 'in', field('iterable', $._expression),
    )),
    if_clause: ($) => prec(CLAUSE, seq('if', field('condition', $._expression))),

    // Literals.

    concatenation: ($) => seq(choice($.string, $.formatted_string), repeat1(choice($.string, $.formatted_string))),
    string: () => token(seq(optional(/[uU]|[bB][rR]?|[rR][bB]?/), choice(quoted('"'), quoted('\'')))),
    formatted_string: ($) => seq($.string_start, repeat(choice($.string_content, $.interpolation)), $.string_end),
    interpolation: ($) => seq(
      '{', field('value', $._value), optional(field('echo', '=')), optional(field('conversion', $.conversion)),
      optional(field('spec', $.format_spec)), '}',
    ),
    conversion: () => /![a-zA-Z]+/,
    format_spec: ($) => seq(alias($._spec_colon, ':'), repeat(choice($.string_content, $.interpolation))),

    integer: () => /[1-9](_?[0-9])*|0(_?0)*|0[xX](_?[0-9a-fA-F])+|0[oO](_?[0-7])+|0[bB](_?[01])+/,
    float: () => token(FLOAT),
    imaginary: () => token(seq(choice(FLOAT, DIGITS), /[jJ]/)),
    none: () => 'None',
    true: () => 'True',
    false: () => 'False',
    ellipsis: () => '...',
    identifier: () => /[_\p{XID_Start}]\p{XID_Continue}*/u,
  },
});
