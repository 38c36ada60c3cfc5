# Prints a random program that is valid, ends, and prints the same wherever it runs.
# Usage: heddle run generate.rb SEED
require_relative "grammar"

class Generator
  CASES = 10
  DEPTH = 3
  DECLARED = %i[int float num any str ints hash object].freeze
  PLACEHOLDER = /<(=?[a-z_]+|\{[a-z_,]*:[a-z_]+\})>/
  # What the compiler expands inline, and some programs redefine half way.
  CORE_CHANGES = [
    "class Integer; def abs = self < 0 ? 1 - self : self; end",
    "class Float; def -@ = 1.0 - self; end",
    "class Array; def last(count = nil) = count ? first(count) : self[0]; end",
    "class Integer; def times = (yield 9; self); end",
    "class Array; def each_index = (yield 0; self); end",
    "class String; def size = bytesize + 1; end",
    "class Hash; def key?(key) = !self[key].nil?; end",
    "module Comparable; def clamp(low, _) = low; end",
    "Integer.prepend(Module.new { def even? = !super })",
    "Integer.class_eval { define_method(:pred) { self - 2 } }"
  ].freeze

  # Where the code of a case may be. Each is called as Host.new.NAME(i, f, n).
  HOMES = [
    "class Host\ndef NAME(i, f, n)\nBODY\nend\nend",
    "def NAME(i, f, n)\nBODY\nend\npublic :NAME",
    "module Mixin\ndef NAME(i, f = 0.5, *, n)\nBODY\nend\nend",
    "class Host\ndefine_method(:NAME) do |i, f, n|\nBODY\nend\nend",
    "class Host\ndef NAME(i, f, n) = -> do\nBODY\nend.call\nend"
  ].freeze

  # `variables` lists names by type. `jumps` has the type of the value that each possible jump takes.
  Scope = Data.define(:variables, :jumps, :depth) do
    def deeper = with(depth: depth - 1)
    def jumping(**more) = with(jumps: jumps.merge(more))
    def declaring(name, type) = with(variables: variables.merge(type => [*variables[type], name]))
  end

  def initialize(seed)
    @random = Random.new(seed)
    @names = 0
  end

  def program
    <<~RUBY
      #{File.read(File.join(__dir__, "prelude.rb"))}
      class Base; #{calc} end
      class Child; #{calc(inherited: true)} end
      #{Array.new(CASES) { test_case("case#{it}") }.join("\n\n")}

      def change_methods
        #{pick(%w[Base Child Wrapped])}.class_eval { #{calc} }
        OBJECTS[3].define_singleton_method(:n) { 77 } unless OBJECTS[3].frozen?
      end

      def run(round)
        while round % 12 != 0 || round == 0
          #{Array.new(CASES) { call("case#{it}") }.join("\n    ")}
          round += 1
          change_methods if round == 7
        end
      end

      run(0)
      #{pick(CORE_CHANGES) if one_in(3)}
      run(21)
    RUBY
  end

  private

  def pick(choices) = choices[@random.rand(choices.size)]
  def one_in(count) = @random.rand(count).zero?
  def new_name = "v#{@names += 1}"

  def calc(inherited: false)
    terms = %w[x y by @n]
    value = "(#{pick(terms)} #{pick(%w[+ - * ^])} #{pick(terms)})"
    value += " + #{pick(["super", "super(y)", "super(x, 1, by: y)"])}" if inherited
    "def calc(x, y = #{pick(%w[2 x @n])}, by: #{pick(%w[3 y])}) = #{value};"
  end

  def call(name)
    integer = -> { "INTEGERS[round * #{pick([1, 3, 7])} % 10]" }
    number = "round.odd? ? #{integer.call} : FLOATS[round % 5]"
    "report(\"#{name} \#{round}\") { Host.new.#{name}(#{integer.call}, FLOATS[round % 7], #{number}) }"
  end

  def test_case(name)
    scope = Scope.new({int: ["i"], float: ["f"], num: ["n"]}, {}, 0)
    lines = ["@count = 1", "@level = 0.5"]
    DECLARED.each do |type|
      variable = new_name
      lines << "#{variable} = #{expression(type, scope)}"
      scope = scope.declaring(variable, type)
    end
    scope = scope.with(depth: DEPTH).jumping(return: :any)
    3.times do
      lines << "begin\n    #{statement(scope)}\n  rescue StandardError => e\n    note(e.class)\n  end"
    end
    lines << "[#{scope.variables.values.flatten.join(", ")}]"
    pick(HOMES).gsub("NAME", name).sub("BODY") { "  #{lines.join("\n  ")}" }
  end

  def statement(scope)
    return expand(pick(Grammar::STATEMENTS), :any, scope.deeper) if scope.jumps.empty? || !one_in(5)

    jump, type = pick(scope.jumps.to_a)
    "#{jump}(#{expression(type, scope.deeper)}) if #{expression(:bool, scope.with(depth: 1))}"
  end

  def statements(scope)
    return "note(#{expression(:num, scope)})" if scope.depth < 1

    Array.new(1 + @random.rand(2)) { statement(scope) }.join("; ")
  end

  def expression(type, scope)
    return expand(pick(Grammar::EXPRESSIONS[type]), type, scope) if type == :bounded_int
    return leaf(type, scope) if scope.depth < 1 || one_in(6)

    wrapper = pick(Grammar::WRAPPERS).gsub("<T>", "<#{type}>")
    inner = wrapper.start_with?("->") ? scope.with(jumps: {}) : scope
    return expand(wrapper, type, inner.deeper) if one_in(8)

    expand(pick(Grammar::EXPRESSIONS[type]), type, scope.deeper)
  end

  def leaf(type, scope)
    variables = scope.variables[type]
    return pick(variables) if variables && !one_in(3)

    literal = pick(Grammar::LITERALS[type == :num ? pick(%i[int float]) : type] || ["nil"])
    literal.start_with?("-") ? "(#{literal})" : literal
  end

  # `result` is the type of the form, which a `break` from one of its blocks must have too.
  def expand(form, result, scope)
    # A jump out of these would skip their count, or outlive its target.
    scope = scope.with(jumps: {}) if form.match?(/-> |proc /)
    scope = scope.with(jumps: scope.jumps.slice(:return)) if form.match?(/ \{ /)
    name = nil
    form.gsub(PLACEHOLDER) do
      case (hole = $1)
      when "new" then name = new_name
      when "same" then name
      when "body" then statements(scope)
      when "loop" then statements(scope.jumping(break: :any, next: :any))
      when /\A=/ then pick(scope.variables[hole[1..].to_sym])
      when /\A\{/ then block(hole[1..-2], result, scope)
      else expression(hole.to_sym, scope)
      end
    end
  end

  def block(signature, result, scope)
    parameter_types, value_type = signature.split(":")
    names = parameter_types.split(",").map do |type|
      new_name.tap { scope = scope.declaring(it, type.to_sym) }
    end
    scope = scope.jumping(break: result == :int ? :bounded_int : result, next: value_type.to_sym)
    body = scope.depth < 1 ? "" : "#{statements(scope)}; "
    "{ |#{names.join(", ")}| #{body}#{expression(value_type.to_sym, scope)} }"
  end
end

puts Generator.new(Integer(ARGV.fetch(0))).program
