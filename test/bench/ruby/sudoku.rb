# Search over a grid: fills the cell with the fewest candidates first.
class Sudoku
  DIGITS = (1..9).to_a

  def initialize(text)
    @grid = text.chars.map(&:to_i).each_slice(9).to_a
  end

  def solve
    row, column, candidates = hardest_cell
    return true unless row
    candidates.each do |digit|
      @grid[row][column] = digit
      return true if solve
    end
    @grid[row][column] = 0
    false
  end

  def to_s = @grid.flatten.join

  private

  def hardest_cell
    best = nil
    @grid.each_with_index do |cells, row|
      cells.each_with_index do |cell, column|
        next unless cell.zero?
        candidates = DIGITS.select { |digit| allowed?(row, column, digit) }
        best = [row, column, candidates] if best.nil? || candidates.size < best[2].size
        return best if candidates.size <= 1
      end
    end
    best
  end

  def allowed?(row, column, digit)
    return false if @grid[row].include?(digit)
    return false if @grid.any? { |cells| cells[column] == digit }
    top = row / 3 * 3
    left = column / 3 * 3
    (0...3).none? { |down| (0...3).any? { |across| @grid[top + down][left + across] == digit } }
  end
end

%w[
  800000000003600000070090200050007000000045700000100030001000068008500010090000400
  100007090030020008009600500005300900010080002600004000300000010040000007007000300
  005300000800000020070010500400005300010070006003200080060500009004000030000009700
].each do |puzzle|
  sudoku = Sudoku.new(puzzle)
  puts sudoku.solve ? sudoku : "no solution"
end
