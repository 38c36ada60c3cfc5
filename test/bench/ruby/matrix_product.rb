# Nested arrays: a product of floats by indices, and one of integers by rows and columns.
def build(size)
  Array.new(size) { |row| Array.new(size) { |column| yield row, column } }
end

def multiply(a, b)
  size = a.size
  product = Array.new(size) { Array.new(size, 0.0) }
  size.times do |i|
    size.times do |j|
      sum = 0.0
      size.times { |k| sum += a[i][k] * b[k][j] }
      product[i][j] = sum
    end
  end
  product
end

def multiply_by_columns(a, b)
  columns = b.transpose
  a.map { |row| columns.map { |column| (0...row.size).sum { |k| row[k] * column[k] } } }
end

floats = build(260) { |row, column| (row - column) * (row + column) / 260.0 }
puts multiply(floats, floats).sum(&:sum).round(2)
integers = Array.new(200) { |row| Array.new(200) { |column| (row * column) % 17 } }
puts multiply_by_columns(integers, integers).sum(&:sum)
