# Keeps the list of built-in methods in docs/language.md current. Heddle runs it, and lists itself:
#
#   scripts/heddle run scripts/list_methods.rb            rewrites the list
#   scripts/heddle run scripts/list_methods.rb --check    fails if the list is out of date
%w[forwardable io/wait monitor pp set singleton socket stringio strscan timeout tmpdir
   weakref].each { |feature| require feature }

page = File.join(__dir__, "../docs/language.md")
marker = "<!-- scripts/list_methods.rb writes what follows. -->\n"

# Lambdas, unlike methods and constants, add nothing to the list.
modules_in = lambda do |outer, found|
  outer.constants(false).each do |name|
    inner = outer.const_get(name)
    next if !inner.is_a?(Module) || found.include?(inner)
    found << inner
    modules_in.(inner, found) unless inner == Errno
  end
  found
end

paragraph = lambda do |words|
  words.each_with_object([+""]) do |word, lines|
    lines << +"" if lines.last.size + word.size >= 100
    lines.last << (lines.last.empty? ? word : " #{word}")
  end.join("\n")
end
quote = ->(name) { name.include?("`") ? "`` #{name} ``" : "`#{name}`" }

hidden = %i[initialize initialize_clone initialize_copy initialize_dup]
methods_of = lambda do |owner|
  on_instances = owner.instance_methods(false) + owner.private_instance_methods(false) - hidden
  on_owner = owner.singleton_methods(false) - (owner == Kernel ? on_instances : [])
  on_owner.sort.map { ".#{_1}" } + on_instances.sort.map(&:to_s)
end

listed, bare = modules_in.(Object, []).sort_by(&:name).partition { methods_of.(_1).any? }
sections = listed.map { "### #{_1.name}\n\n#{paragraph.(methods_of.(_1).map(&quote))}\n" }
sections << "### With only inherited methods\n\n#{paragraph.(bare.map { quote.(_1.name) })}\n"
sections << "### Top-level constants\n\n#{paragraph.(Object.constants.sort.map { quote.(_1.to_s) })}\n"

old_text = File.read(page)
new_text = old_text.partition(marker).first + marker + "\n" + sections.join("\n")
if ARGV != ["--check"]
  File.write(page, new_text)
elsif new_text != old_text
  abort "docs/language.md is out of date: run scripts/heddle run scripts/list_methods.rb"
end
