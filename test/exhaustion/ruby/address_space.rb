# Under `ulimit -v 4000000` thousands of threads fit, and running out can be rescued.
# heddle-only: ruby's limits differ
def depth(levels) = levels.zero? ? 0 : depth(levels - 1) + 1

gate = Queue.new
threads = Array.new(3_000) { Thread.new { gate.pop } }
Thread.pass until gate.num_waiting == threads.size
threads.each { gate << 1 }
p threads.sum(&:value), Thread.new { depth(9_000) }.value

begin
  Array.new(600_000_000)
rescue NoMemoryError => error
  p error.class
end

fibers = []
begin
  loop { fibers << Fiber.new { Fiber.yield }.tap(&:resume) }
rescue FiberError => error
  p error.class, fibers.size > 500
end
fibers.each(&:resume)
p Fiber.new { `echo a child` }.resume, Array.new(100_000, &:to_s).size
