# The forms that generated programs are made of, by the type of their value.
#
#   <type>               an expression of that type
#   <=type>              a variable of that type, to assign to
#   <{a,b:type}>         a block with parameters of types a and b, whose value has that type
#   <body>, <loop>       statements; in <loop> they may break and next
#   <new>, <same>        a name that is not used yet, and that name again
#
# Programs end because every loop has a small count, and stay small because whatever is stored
# passes through a `bounded_` type or a `first`. The block of a `sum` that starts from a Float has
# no effects, because ruby 4.0 may run it twice for one element.
module Grammar
  def self.forms(text) = text.split(/\s*\n\s*| {2,}/).reject(&:empty?)

  LITERALS = {
    small: forms("0  1  2  3  4  5"),
    int: forms(<<~'FORMS'),
      0  1  2  3  7  -1  -2  -9  64  255  1000003  2147483648  -4294967297  9007199254740993
      4611686018427387903  4611686018427387904  -4611686018427387904  -4611686018427387905
      9223372036854775807  LIMIT  @count  $total
    FORMS
    float: forms(<<~'FORMS'),
      0.0  -0.0  0.1  0.5  1.0  -1.5  2.5  3.75  1.0e-300  1.0e300  1.0e16  4.611686018427388e18
      1.7e-77  RATE  @level
    FORMS
    bool: forms("true  false"),
    str: forms('""  "a"  "ab"  "hello"  "né"  "12"'),
    ints: forms("[]  [1]  [3, 1, 2]  [4611686018427387903, 1, -5, 8]"),
    floats: forms("[0.1, 0.2, 0.3]  [1.0e16, 1.0, -1.0e16]  [2, 0.5, -3]"),
    hash: forms("({})  ({a: 1, b: 2})  ({1 => 2, \"a\" => 3})  Hash.new(7)"),
    key: forms(':a  :b  1  2  "a"  nil'),
    object: forms("Base.new(1)  Child.new(2)  Wrapped.new(3, 0.5)  Ghost.new"),
    any: forms("nil  :a  false  @unset")
  }.freeze

  EXPRESSIONS = {
    small: forms("(<int> % 5)  (<int> & 3)  (<ints>.size % 6)"),
    int: forms(<<~'FORMS'),
      (<int> + <int>)  (<int> + <int>)  (<int> - <int>)  (<int> - <int>)  (<int> * <int>)  (<int> * <int>)
      (<int> / (<int> | 1))  (<int> % (<int> | 1))  (<int> / 4)  (<int> % -3)  (<int> / <int>)  (<int> ** 2)
      (<int> & <int>)  (<int> | <int>)  (<int> ^ <int>)  (<int> << (<int> % 70))  (<int> >> (<int> % 70 - 3))
      (-<int>)  (~<int>)  <int>.abs  <int>.succ  <int>.pred  <int>[<int> % 70]  (<int> <=> <int>)
      <int>.clamp(-5, <small>)  [<int>, <int>].max  [<int>, <int>, <int>].min  <int>.divmod(7).last
      <float>.to_i  <num>.floor  <float>.round  <num>.ceil  <str>.size  <str>.bytesize  <str>.to_i
      (<str>.getbyte(<small>) || 0)  <ints>.size  (<ints>[<small> - 2] || 0)  (<ints>.first || 1)
      (<ints>.last || 2)  (<ints>.pop || 3)  (<ints>.shift || 4)  <ints>.sum  (<hash>[<key>] || 0)
      <hash>.fetch(<key>) <{key:int}>  <hash>.size  <ints>.sum <{int:int}>  <ints>.count <{int:bool}>
      (1..<small>).sum <{int:int}>  <ints>.inject(<int>) <{int,int:bounded_int}>
      (<ints>.inject <{int,int:bounded_int}> || 0)  (<ints>.find <{int:bool}> || 0)  <small>.times <{int:any}>
      (<int> ** 3)  (2 ** (<int> % 70))  <int>.div(<int> | 1)  <int>.modulo(9)  <int>.divmod(<int> | 1).first
      <int>.tap <{int:any}>  <ints>.each_cons(2).sum <{int,int:int}>  <ints>.zip(<ints>).count <{int,any:bool}>
      <ints>.sum(&:abs)  <ints>.count(&:even?)  (<hash>[:a] || 0)  <hash>.fetch(:b, <int>)
      <int>.then <{int:int}>  twice(<int>) <{int:bounded_int}>  kept(<int>) <{int:int}>
      guarded <{int,float:int}>  Mutex.new.synchronize <{:int}>  catch(:out) <{:int}>
      (<=int> = <bounded_int>)  (<=int> += <small>)  (<=int> -= 4611686018427387903)  (<=int> *= 3)
      <object>.n  <object>.calc(<int>)  <object>.calc(<int>, <int>)  <object>.calc(<int>, by: <int>)
      <object>.send(:calc, <int>)  (<object>.n += <small>)  (<object>&.n = <bounded_int>)  <object>.bump
      options(<int>)  options(<int>, <int>, last: <int>)  options(last: <int>, first: <int>)
      options(*[<int>, <int>], **{first: <int>})  spread(<int>, *<ints>, <int>)  forward(<int>, last: <int>)
      countdown(<small>, <int>)  Pair.new(<int>, <any>).left  Point.new(y: <num>, x: <int>).x
      (<int> + Money.new(<int>)).cents  [Money.new(<int>), Money.new(<int>)].max.cents  ((<any> - 1).to_i rescue <int>)
      ->(a, b = <int>, c: <int>) { return a - c if a > b; b }.call(<int>)  proc { |a, (b, *), c = 5| a + (b || c) }.call(<int>, <ints>)
      Fiber.new { Fiber.yield(<int>) }.resume  <ints>.each.with_index(1).sum <{int,int:int}>  (@memo ||= <bounded_int>)
      (Integer(<str>) rescue <int>)  (case <any> when Integer then <int> when nil, :a then <int> else <int> end)
      (case <num> when 0 then <int> when 1..5 then <int> when Float then <int> else <int> end)
      (case <any>; in [Integer => <new>, *] if <bool> then <same>; in {a: Integer => <new>} then <same> else <int> end)
      (case <ints>; in [] then <int>; in [<new>] then <same>; in [*, 1 | 2 => <new>, *] then <same>; in [*, <new>] then <same> end)
      (case Point.new(<int>, <num>); in {x: 0.., y: Float} then <int>; in [<new>, ^(<num>) | Integer] then <same>; in Point then <int> end)
    FORMS
    bounded_int: forms(<<~'FORMS'),
      (<int> % 1000003)  <int>.remainder(36893488147419103363)  (<int> & 9223372036854775807)  fit(<int>)
    FORMS
    float: forms(<<~'FORMS'),
      (<float> + <num>)  (<num> + <float>)  (<float> - <num>)  (<num> - <float>)  (<float> * <num>)
      (<num> * <float>)  (<float> / <num>)  (<num> / <float>)  (<float> % 2.5)  (<float> ** 2)  (-<float>)
      <float>.abs  <num>.to_f  Math.sqrt(<num>.abs)  <int>.fdiv(4)  <floats>.sum(0.1)  <object>.f
      <floats>.sum <{num:float}>.to_f  <ints>.sum(0.1) { it % 100 * (it.odd? ? 1 : 0.1) }  <floats>.inject(0.5) <{float,num:float}>  (<=float> = <float>)
      <ints>.sum(0.5) { it * 3 }  <ints>.sum(0.1) { it.odd? ? it : 0.3 }  finite(<float>).clamp(-1.5, 2.0)
      (<=float> += <num>)  (<=float> *= 0.5)  (<object>.f = <float>)  [finite(<float>), finite(<float>)].max
    FORMS
    num: forms(<<~'FORMS'),
      <int>  <float>  <int>  <float>  (<num> + <num>)  (<num> * <num>)  (<num> - <num>)  (<num> / 2)  (-<num>)
      (<floats>[<small>] || 0)  <floats>.sum <{num:num}>  (<=num> = <float>)  (<=num> = <bounded_int>)
      (<=num> += 1)  (<=num> *= 1.5)  finite(<float>).clamp(0, 3)
    FORMS
    bool: forms(<<~'FORMS'),
      (<int> < <int>)  (<int> == <int>)  (<int> >= <int>)  (<num> <= <num>)  (<num> > <num>)  (<num> != <num>)
      (<float> < <int>)  (<int> == <float>)  <int>.even?  <int>.odd?  <num>.zero?  <num>.negative?
      <int>.between?(-2, <int>)  (1...4).cover?(<num>)  (<bool> && <bool>)  (<bool> || <bool>)  (!<any>)
      <any>.nil?  <any>.is_a?(Integer)  (Float === <any>)  (Base === <any>)  (<any> == <key>)  (<str> == <str>)
      (<str> != "a")  <str>.empty?  <ints>.empty?  <ints>.include?(<int>)  <hash>.key?(<key>)
      <ints>.any? <{int:bool}>  <ints>.all? <{int:any}>  (0...<small>).none? <{int:bool}>
      (Money.new(<int>) < Money.new(<int>))  defined?(@memo).nil?  (<num> <=> <num>).nil?  <num>.eql?(<num>)
      [1, 3, :a].include?(<any>)  (2..).include?(<num>)  "ah1".include?(<str>)  ("a".."h").cover?(<str>)
      (<str> < "h")  <ints>.each_cons(3).all? <{int,int,int:bool}>  <ints>.any?(&:negative?)
      (<any> in Integer | [_, _] | {b: 2})  <str>.match?(/l+|\d/)
    FORMS
    str: forms(<<~'FORMS'),
      "#{<num>}:#{<key>}"  (<str> + <str>)  (<str> * (<small> % 3))  (<str>[<small> - 1] || "")  <int>.to_s
      <str>.upcase  <str>.reverse  <ints>.join(",")  (<str>.dup << <str>)  <key>.inspect
      (<str> =~ /(l|\d)(.)/ ? $2 : <str>)  <str>.gsub(/[ae]/) <{str:str}>
    FORMS
    ints: forms(<<~'FORMS'),
      [<bounded_int>, <bounded_int>]  [*<ints>, <bounded_int>].last(6)  <ints>.map <{int:bounded_int}>
      <ints>.select <{int:bool}>  <ints>.reject <{int:bool}>  <ints>.map.with_index <{int,int:bounded_int}>
      <ints>.filter_map <{int:bounded_int}>  Array.new(<small>) <{int:bounded_int}>  <ints>.sort  <ints>.reverse
      (<small>...5).map <{int:bounded_int}>  <small>.downto(1).map <{int:bounded_int}>  <ints>.each <{int:any}>
      <ints>.each_with_index.map <{int,int:bounded_int}>  <hash>.values  <ints>.map(&:succ)
      <ints>.each_cons(2).map <{int,int:bounded_int}>  <ints>.zip(<ints>).map <{int,any:bounded_int}>
      <ints>.map.with_index(1) <{int,int:bounded_int}>  <ints>.each_with_object(<ints>) <{int,ints:any}>  <ints>.select(&:odd?)
      Bag.new(<ints>).map <{int:bounded_int}>  disguised(Row.new(<ints>))
    FORMS
    floats: forms("[<num>, <float>, <num>].map(&:to_f)  [<float>, <bounded_int>]  <ints>.map <{int:float}>"),
    hash: forms(<<~'FORMS'),
      ({<key> => <bounded_int>, a: <bounded_int>})  <hash>.merge(<hash>)  <hash>.select <{key,int:bool}>
      <hash>.transform_values <{int:bounded_int}>  ({**<hash>, b: <bounded_int>})
    FORMS
    key: forms("<small>  <str>[0]"),
    object: forms("Base.new(<bounded_int>)  Child.new(<bounded_int>, <float>)  <object>.dup  OBJECTS[<small>]"),
    any: forms(<<~'FORMS')
      <int>  <int>  <float>  <num>  <bool>  <str>  <ints>  <hash>  <key>  <object>  (<any> && <any>)  (<any> || <any>)
      <any>&.to_s  (<=any> = <num> <=> <num>)  (<=any> ||= <small>)  (<=any> &&= <float>)  <ints>[<small>]
    FORMS
  }.freeze

  # Forms of every type, which stands in for T.
  WRAPPERS = forms(<<~'FORMS')
    (<bool> ? <T> : <T>)  note(<T>)  disguised(<T>)  (<body>; <T>)  -> { <T> }.call
    (begin; <T>; rescue ZeroDivisionError, FloatDomainError, Oops; <T>; ensure; <body>; end)
  FORMS

  STATEMENTS = forms(<<~'FORMS')
    note(<any>)  note(<int>)  note(<num>)  <=int> = <bounded_int>  <=int> = <bounded_int>  <=float> = <float>
    <=num> = <float>  <=num> = <bounded_int>  <=any> = <key>  <=str> = <str>[0, 9]  <=ints> = <ints>.first(6)
    <=hash> = <hash>.first(4).to_h  <=object> = <object>  <=int>, <=float> = <bounded_int>, <float>
    <=any>, (<=any>, *), *<=ints> = <key>, <ints>, <bounded_int>  <=num>, <=num> = <float>, <bounded_int>
    @count = <bounded_int>  @level += <num>  $total += <small>  <ints>.then { it << <bounded_int> if it.size < 8 }
    <ints>[0] = <bounded_int>  <hash>[<key>] = <bounded_int>  <hash>.delete(<key>)  <object>.freeze if <int> == 7
    if <bool> then <body> else <body> end  if <any> then <body> end  unless <bool> then <body> end
    <new> = 0; while (<same> += 1) < 4 do <loop> end  <new> = 3; begin <loop> end until (<same> -= 1) < 1
    <new> = 0; loop { break if (<same> += 1) > 3; <loop> }  for <=int> in 0..<small> do <loop> end
    <small>.times <{int:any}>  1.upto(<small>) <{int:any}>  <small>.downto(2) <{int:any}>
    4611686018427387902.upto(4611686018427387900 + <small>) <{int:any}>  1.step(7, <small> + 2) <{int:any}>
    <small>.step(0, -2) <{int:any}>  0.5.step(2, 0.5) <{float:any}>  <ints>.each <{int:any}>  <floats>.each <{num:any}>
    <ints>.each_with_index <{int,int:any}>  <ints>.reverse_each <{int:any}>  <ints>.each_index <{int:any}>
    <ints>.dup.each_cons(2) <{int,int:any}>  <ints>.dup.zip(<ints>) <{int,any:any}>  <ints>.each.with_index(1) <{int,int:any}>
    (0..<small>).step(2).each <{int:any}>  <hash>[:a] = <bounded_int>  <hash>.delete(:a)
    <ints>.zip(<ints>).each <{int,any:any}>  <hash>.dup.each <{key,int:any}>  Bag.new(<ints>).each <{int:any}>
    begin; <body>; rescue Oops, ZeroDivisionError => <new>; note(<same>.class); <body>; else; <body>; end
    begin; <body>; ensure; note($!.class); <body>; end  raise Oops if <bool> && <bool>
    <new> = 0; begin; <body>; raise Oops if <same> < 1; rescue Oops; retry if (<same> += 1) < 3; end
    catch(:out) { <body>; throw :out if <bool>; <body> }  $later << -> { <num> } if $later.size < 5
    <new> = <ints>.dup; <same>.each { |item| <same>.pop if <bool>; <same> << item if <same>.size < 5; note(item) }
    <new> = <ints>.dup; <same>.reverse_each { |item| <same>.shift if <bool>; note(item) }  <ints>.freeze if <int> == 3
    <small>.times { |step| fresh = <num> if step.odd?; $later << -> { fresh } if $later.size < 5; fresh ||= step }
    <new> = +""; <small>.times { |_| <same> << <str>; note(<same>[-1]); note(<same> == "a") }
    <new> = [<bounded_int>, <float>]; <same>[0] += <small>; <same>[-1] *= <num>; <same>[3] ||= <num>; note(<same>)
    <new> = proc { <=num> = <float>; <=int> += 1 }; <body>; <same>.call
  FORMS
end
