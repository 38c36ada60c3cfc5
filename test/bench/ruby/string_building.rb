# Appending, interpolating and joining: a table as markup and as CSV, and a run-length code.
def markup(rows)
  page = +"<table>\n"
  rows.each_with_index do |row, index|
    page << "<tr class=\"#{index.even? ? "even" : "odd"}\">"
    row.each { |cell| page << "<td>" << cell.to_s << "</td>" }
    page << "</tr>\n"
  end
  page << "</table>\n"
end

def csv(rows)
  rows.map { |id, name, score| "#{id},#{name.upcase},#{score.to_s.rjust(6, "0")}" }.join("\n")
end

def run_lengths(text)
  code = +""
  previous = nil
  count = 0
  text.each_char do |character|
    if character == previous
      count += 1
    else
      code << count.to_s << previous if previous
      previous = character
      count = 1
    end
  end
  code << count.to_s << previous
end

rows = Array.new(5000) { |index| [index, "name#{index % 97}", index * index % 10_007] }
total = 0
60.times do
  total += markup(rows).size
  total += run_lengths(csv(rows)).size
end
puts total
