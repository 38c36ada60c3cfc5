# Eight threads that do little but allocate short-lived objects.
def build(depth) = depth == 0 ? [] : [build(depth - 1), build(depth - 1)]
def count(tree) = tree.empty? ? 1 : 1 + count(tree[0]) + count(tree[1])

puts Array.new(8) { Thread.new { 4000.times.sum { count(build(10)) } } }.sum(&:value)
