# Calls and small integers: Fibonacci, Takeuchi, Ackermann and the towers of Hanoi.
def fib(n)
  n < 2 ? n : fib(n - 1) + fib(n - 2)
end

def tak(x, y, z)
  return z unless y < x
  tak(tak(x - 1, y, z), tak(y - 1, z, x), tak(z - 1, x, y))
end

def ackermann(m, n)
  if m.zero? then n + 1
  elsif n.zero? then ackermann(m - 1, 1)
  else ackermann(m - 1, ackermann(m, n - 1))
  end
end

def hanoi(discs, from, to, spare)
  return 0 if discs == 0
  hanoi(discs - 1, from, spare, to) + 1 + hanoi(discs - 1, spare, to, from)
end

puts fib(37)
puts tak(30, 20, 10)
puts 10.times.sum { ackermann(3, 8) }
puts hanoi(24, :a, :b, :c)
