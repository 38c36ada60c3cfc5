# Scanning a string by characters: a recursive-descent JSON parser.
class Parser
  ESCAPES = {"n" => "\n", "t" => "\t", "\"" => "\"", "\\" => "\\"}.freeze

  def initialize(text)
    @text = text
    @position = 0
  end

  def value
    skip_space
    case peek
    when "{" then object
    when "[" then array
    when "\"" then string
    when "t" then keyword("true", true)
    when "f" then keyword("false", false)
    when "n" then keyword("null", nil)
    else number
    end
  end

  private

  def peek = @text[@position]

  def advance
    @position += 1
    @text[@position - 1]
  end

  def skip_space
    @position += 1 while peek == " " || peek == "\n"
  end

  def accept(character)
    skip_space
    peek == character && advance
  end

  def expect(character)
    accept(character) or raise "expected #{character} at #{@position}"
  end

  def keyword(word, result)
    raise "bad word at #{@position}" unless @text[@position, word.size] == word
    @position += word.size
    result
  end

  def list(closer)
    advance
    return if accept(closer)
    loop do
      yield
      break unless accept(",")
    end
    expect(closer)
  end

  def object
    members = {}
    list("}") do
      skip_space
      key = string
      expect(":")
      members[key] = value
    end
    members
  end

  def array
    elements = []
    list("]") { elements << value }
    elements
  end

  def string
    advance
    result = +""
    until (character = advance) == "\""
      result << (character == "\\" ? ESCAPES.fetch(advance) : character)
    end
    result
  end

  def number
    start = @position
    @position += 1 while "+-.eE0123456789".include?(peek)
    digits = @text[start...@position]
    digits.include?(".") ? digits.to_f : digits.to_i
  end
end

records = Array.new(2000) do |id|
  %({"id": #{id}, "name": "user\\t#{id}", "active": #{id.even?}, "score": #{id * 0.25},
     "tags": ["a", "bb", null], "place": {"x": #{-id}, "y": [#{id % 7}, #{id % 11}]}})
end
text = "[#{records.join(",\n")}]"
total = 0
30.times { total += Parser.new(text).value.sum { |record| record["score"] + record["place"]["y"].sum } }
puts total
