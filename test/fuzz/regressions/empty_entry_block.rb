999.block_given? do
def r(n) = r(nil.new(nil&.size)+ 1) + 1
[[1, 2]].each { p it }
Polite.send(:undef_method, :greet)
end
