# Objects and pointers: insertion, search and traversal of an AVL tree.
class Tree
  include Enumerable

  class Node
    attr_accessor :key, :value, :left, :right, :height

    def initialize(key, value)
      @key = key
      @value = value
      @left = @right = nil
      @height = 1
    end
  end

  def []=(key, value)
    @root = insert(@root, key, value)
  end

  def [](key)
    node = @root
    node = key < node.key ? node.left : node.right while node && node.key != key
    node&.value
  end

  def each(node = @root, &block)
    return if node.nil?
    each(node.left, &block)
    yield node.key
    each(node.right, &block)
  end

  def depth = height(@root)

  private

  def height(node) = node ? node.height : 0
  def tilt(node) = height(node.left) - height(node.right)

  def refresh(node)
    node.height = 1 + [height(node.left), height(node.right)].max
    node
  end

  def insert(node, key, value)
    return Node.new(key, value) if node.nil?
    case key <=> node.key
    when -1 then node.left = insert(node.left, key, value)
    when 1 then node.right = insert(node.right, key, value)
    else node.value = value
    end
    rebalance(refresh(node))
  end

  def rebalance(node)
    if tilt(node) > 1
      node.left = rotate_left(node.left) if tilt(node.left) < 0
      rotate_right(node)
    elsif tilt(node) < -1
      node.right = rotate_right(node.right) if tilt(node.right) > 0
      rotate_left(node)
    else
      node
    end
  end

  def rotate_left(node)
    top = node.right
    node.right = top.left
    top.left = refresh(node)
    refresh(top)
  end

  def rotate_right(node)
    top = node.left
    node.left = top.right
    top.right = refresh(node)
    refresh(top)
  end
end

seed = 1
10.times do |round|
  tree = Tree.new
  50_000.times do |index|
    seed = (seed * 1_103_515_245 + 12_345) % 2_147_483_648
    tree[seed % 100_000] = index
  end
  found = (0...100_000).count { |key| tree[key] }
  puts "#{found} keys, depth #{tree.depth}, sum #{tree.sum}" if round % 3 == 0
end
