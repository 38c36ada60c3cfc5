# Eight threads, each of which moves units between two variables of its own.
pairs = Array.new(8) { [Heddle::TVar.new(0), Heddle::TVar.new(0)] }
pairs.map do |from, to|
  Thread.new do
    1_000_000.times do
      Heddle.atomically do
        from.value -= 1
        to.value += 1
      end
    end
  end
end.each(&:join)
puts pairs.sum { |_, to| to.value }
