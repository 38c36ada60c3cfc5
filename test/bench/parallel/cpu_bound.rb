# Eight threads that compute, and neither allocate nor share anything.
def fib(n) = n < 2 ? n : fib(n - 1) + fib(n - 2)

puts Array.new(8) { Thread.new { fib(37) } }.sum(&:value)
