LIMIT = 100
RATE = 0.25
Oops = Class.new(StandardError)
Pair = Struct.new(:left, :right)
Point = Data.define(:x, :y)
$total = 0
$log = []
$later = []

def note(value)
  $log << value.inspect if $log.size < 40
  value
end

# Hides a value's type from the compiler.
def disguised(value) = [value].send(:first)
def fit(number) = number.bit_length > 80 ? number % 1_000_003 : number
def finite(number) = number.finite? ? number : 1.25
def twice(value) = yield(yield(value))
def kept(value, &block) = ($kept = block).call(value)
def options(a = 1, b = a + 1, first: b * 2, last: 5) = a - b + first * 3 - last
def spread(first, *middle, last) = first - last + middle.size
def forward(...) = options(...)
def countdown(steps, value) = steps < 1 ? value : countdown(steps - 1, value + steps)

def guarded
  yield 3, 1.5
ensure
  note(:left)
end

class Base
  attr_accessor :n, :f

  def initialize(n, f = 1.5)
    @n = n
    @f = f
  end

  def bump = @n += 1
  def inspect = "#{self.class}(#{@n}, #{@f})"
  def to_s = inspect
end

class Child < Base
  def initialize(n, f = -2.0)
    @extra = n
    super
  end

  def bump = super + @extra
end

module Doubling
  def calc(x, y = 4, by: 2) = super(x, by:) * 2 + y
end

class Wrapped < Base
  prepend Doubling
end

class Ghost
  def initialize = @inner = Base.new(9)
  def method_missing(name, ...) = @inner.send(name, ...)
  def respond_to_missing?(name, _) = @inner.respond_to?(name)
  def inspect = "Ghost"
  def to_s = inspect
end

class Bag
  include Enumerable

  def initialize(items) = @items = items.dup
  def each(&) = @items.each(&)
end

class Row < Array
  def first(*) = note(super)
end

Money = Struct.new(:cents) do
  include Comparable

  def +(other) = Money.new(cents + (other.is_a?(Money) ? other.cents : other))
  def <=>(other) = cents <=> other.cents
  def coerce(number) = [Money.new(number), self]
end

module Mixin; end

class Host
  include Mixin
end

OBJECTS = [Base.new(1), Child.new(2), Wrapped.new(3), Base.new(4), Ghost.new, Child.new(6)].freeze
INTEGERS = [0, 1, -7, 3, 4_611_686_018_427_387_903, 12, -(2**62), 2, 2**64, 5].freeze
FLOATS = [0.5, -2.25, 3.0, 1.0e18, 0.0, 1.0e-200, 7.5].freeze

def report(label)
  note(yield)
  $later.dup.each { note(it.call) }
rescue StandardError => e
  note(e.class)
ensure
  puts "#{label}: #{$log.join(" ")}"
  $log.clear
  $later.clear
end
