# stress.rb SEED ROUNDS: each round plays a few scenarios at once, and then prints a line.
# Each scenario ends by itself, so a lost wake-up is a hang. torture.py chooses the settings.
require "timeout"

$stdout.sync = true
Thread.abort_on_exception = true

class Poke < StandardError; end

def expect(what, actual, expected)
  raise "#{what}: expected #{expected.inspect}, got #{actual.inspect}" unless actual == expected
end

def dawdle(random)
  case random.rand(24)
  when 0, 1 then Thread.pass
  when 2 then sleep random.rand(0.0001)
  when 3 then Array.new(random.rand(300)) { |i| i.to_s }
  end
end

def crew(size, random)
  Array.new(size) { |index| Thread.new(Random.new(random.rand(1 << 30))) { |own| yield index, own } }
       .map(&:value)
end

def impatiently(random, &block)
  Timeout.timeout(0.00001 + random.rand(0.0003), &block)
rescue Timeout::Error
  nil
end

# Starts threads that repeat the block, and kills or interrupts each at some moment.
def slaughter(count, random, &block)
  crew(count, random) do |_, own|
    victims_random = Random.new(own.rand(1 << 30))
    victim = Thread.handle_interrupt(Poke => :never) do
      Thread.new do
        Thread.handle_interrupt(Poke => :immediate) { loop { block.call(victims_random) } }
      rescue Poke
        :poked
      end
    end
    sleep own.rand(0.003)
    killed = own.rand(2) == 0
    killed ? victim.kill : victim.raise(Poke)
    expect "the victim's end", victim.value, killed ? nil : :poked
  end
end

def locks(random)
  lock = random.rand(2) == 0 ? Mutex.new : Monitor.new
  count = 0
  increment = lambda do |own|
    lock.synchronize do
      before = count
      dawdle(own)
      count = before + 1
    end
  end
  vandals = Thread.new(Random.new(random.rand(1 << 30))) do |own|
    slaughter(3, own) { |victims| impatiently(victims) { lock.synchronize { dawdle(victims) } } }
  end
  crew(4, random) { |_, own| 100.times { increment.call(own) } }
  vandals.join
  expect "the count", count, 400
end

def conditions(random)
  mutex = Mutex.new
  filled = ConditionVariable.new
  units = 0
  crew(6, random) do |index, own|
    60.times do
      mutex.synchronize do
        filled.wait(mutex, own.rand(2) == 0 ? own.rand(0.0002) : nil) while index.odd? && units == 0
        units += index.odd? ? -1 : 1
        filled.signal if index.even?
      end
      dawdle(own)
    end
  end
  expect "the units", units, 0
end

def queues(random)
  queue = [Queue.new, SizedQueue.new(1 + random.rand(3)), Heddle::Mailbox.new].sample(random:)
  take = queue.is_a?(Heddle::Mailbox) ? ->(_) { queue.take } : ->(timeout) { queue.pop(timeout:) }
  totals = crew(6, random) do |index, own|
    Array.new(80) do |size|
      dawdle(own)
      next (queue << "x" * size; size) if index.even?

      text = take.call(own.rand(2) == 0 ? own.rand(0.0002) : nil) until text
      -text.count("x")
    end.sum
  end
  expect "the letters", totals.sum, 0
end

def semaphores(random)
  semaphore = Heddle::Semaphore.new(2)
  slaughter(5, random) { |own| impatiently(own) { semaphore.synchronize { dawdle(own) } } }
  expect "the permits", semaphore.permits, 2
end

def pipes(random)
  reader, writer = IO.pipe
  lines = Array.new(60) { |i| "#{i}:#{"y" * random.rand(4000)}\n" }
  _, text = crew(2, random) do |index, own|
    next (lines.each { |line| writer.write(line); dawdle(own) }; writer.close) if index == 0

    received = +""
    until reader.eof?
      received << reader.readpartial(1 + own.rand(9000))
      impatiently(own) { IO.select([reader]) }
    end
    received
  end
  reader.close
  expect "the text", text == lines.join, true
end

def fibers(random)
  slaughter(3, random) do |own|
    words = Enumerator.new { |out| 0.step { |n| out << "word #{n}" && dawdle(own) } }
    own.rand(8).times { |n| expect "the word", words.next, "word #{n}" }
  end
end

def forks(random)
  inherited = Array.new(50, &:to_s)
  child = fork do
    %i[queues transactions sparks].sample(random:).then { |scenario| send(scenario, random) }
    GC.start
    exit!(inherited == Array.new(50, &:to_s) ? 42 : 1)
  end
  expect "the child's status", Process.wait2(child).last.exitstatus, 42
end

def objects(random)
  table = Array.new(200) { [0, "0"] }
  crew(4, random) do |index, own|
    300.times do |turn|
      number, text = table[own.rand(200)]
      expect "the entry", text, number.to_s
      table[own.rand(200)] = [turn, turn.to_s]
      GC.start(full_mark: own.rand(4) == 0) if index == 0 && turn % 100 == 0
      dawdle(own)
    end
  end
end

def transactions(random)
  accounts = Array.new(2 + random.rand(40)) { Heddle::TVar.new(1) }
  audit = -> { expect "the total", accounts.sum(&:value), accounts.size }
  slaughter(5, random) do |own|
    from, to = accounts.sample(2, random: own)
    move = lambda do
      to.value += 1
      dawdle(own)
      from.value > 0 ? from.value -= 1 : Heddle.retry
    end
    own.rand(4) == 0 ? impatiently(own) { Heddle.atomically(&move) } : Heddle.or_else(move, audit)
  end
  Heddle.atomically(&audit)
end

def sparks(random)
  cells = [Heddle.spark { [] }]
  1.upto(80) do |n|
    halves = cells.values_at(n / 2, n - 1)
    cells << Heddle.spark { dawdle(Random.new(n)); halves.map(&:value).last + [n] }
  end
  slaughter(3, random) { |own| impatiently(own) { cells.sample(random: own).value } }
  expect "the last cell", cells.last.value, (1..80).to_a
end

SCENARIOS = %i[locks conditions queues semaphores pipes fibers forks objects transactions sparks]

random = Random.new(Integer(ARGV.fetch(0)))
1.upto(Integer(ARGV.fetch(1))) do |round|
  crew(4, random) { |_, own| send(SCENARIOS.sample(random: own), own) }
  puts round
end
