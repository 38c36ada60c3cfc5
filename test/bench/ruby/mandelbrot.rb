# Floats in local variables: escape times over a grid.
SIZE = 700
LIMIT = 100

def escape_time(real, imaginary)
  x = y = 0.0
  steps = 0
  while steps < LIMIT && x * x + y * y <= 4.0
    x, y = x * x - y * y + real, 2 * x * y + imaginary
    steps += 1
  end
  steps
end

total = inside = 0
SIZE.times do |row|
  SIZE.times do |column|
    steps = escape_time(2.5 * column / SIZE - 2, 2.5 * row / SIZE - 1.25)
    total += steps
    inside += 1 if steps == LIMIT
  end
end
puts total, inside
