# Backtracking: the ways to place queens that do not attack each other.
class Board
  def initialize(size)
    @size = size
    @columns = Array.new(size, false)
    @rising = Array.new(2 * size, false)
    @falling = Array.new(2 * size, false)
  end

  def solutions(row = 0)
    return 1 if row == @size
    count = 0
    @size.times do |column|
      next if attacked?(row, column)
      mark(row, column, true)
      count += solutions(row + 1)
      mark(row, column, false)
    end
    count
  end

  private

  def attacked?(row, column)
    @columns[column] || @rising[row + column] || @falling[row - column + @size]
  end

  def mark(row, column, taken)
    @columns[column] = @rising[row + column] = @falling[row - column + @size] = taken
  end
end

def count_by_checking(size, placed = [])
  row = placed.size
  return 1 if row == size
  (0...size).sum do |column|
    safe = placed.each_with_index.all? { |other, index| other != column && (other - column).abs != row - index }
    safe ? count_by_checking(size, placed + [column]) : 0
  end
end

puts Board.new(12).solutions
puts count_by_checking(9)
