# Hashes with string keys: counts the words and pairs of words in a generated text.
SYLLABLES = %w[ka lo mi ne ru sa ti vo pe da shi gu].freeze

seed = 42
random = ->(limit) { (seed = (seed * 48_271) % 2_147_483_647) % limit }
vocabulary = Array.new(4000) { Array.new(2 + random.(3)) { SYLLABLES[random.(SYLLABLES.size)] }.join }
lines = Array.new(20_000) do
  Array.new(12) { vocabulary[random.(1 + random.(vocabulary.size))] }.join(" ").capitalize
end

words = Hash.new(0)
initials = Hash.new(0)
8.times do
  lines.each do |line|
    line.downcase.split.each do |word|
      words[word] += 1
      initials[word[0]] += 1
    end
  end
end
pairs = Hash.new(0)
lines.each { |line| line.split.each_cons(2) { |first, second| pairs["#{first} #{second}"] += 1 } }

words.sort_by { |word, count| [-count, word] }.first(3).each { |word, count| puts "#{word} #{count}" }
puts words.size, pairs.size, initials.max_by { |_, count| count }.inspect
