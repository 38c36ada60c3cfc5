# One large array: the sieve of Eratosthenes.
def primes_up_to(limit)
  is_prime = Array.new(limit + 1, true)
  is_prime[0] = is_prime[1] = false
  (2..Integer.sqrt(limit)).each do |number|
    next unless is_prime[number]
    (number * number).step(limit, number) { |multiple| is_prime[multiple] = false }
  end
  (0..limit).select { |number| is_prime[number] }
end

10.times do |round|
  primes = primes_up_to(1_000_000 + round)
  puts "#{primes.size} primes, the last #{primes.last}" if round % 3 == 0
end
