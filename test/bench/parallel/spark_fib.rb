# A spark for every call, with no cut-off.
def fib(n)
  return n if n < 2
  left = Heddle.spark { fib(n - 1) }
  fib(n - 2) + left.value
end

puts fib(35)
