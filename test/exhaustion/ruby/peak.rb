# A program that idles after a peak gives the memory back, and then wakes no thread.
# heddle-only: ruby keeps its heap
def resident_megabytes = File.read("/proc/self/status")[/VmRSS:\s*(\d+)/, 1].to_i / 1024

def context_switches
  Dir.children("/proc/self/task").sum do |task|
    File.read("/proc/self/task/#{task}/status")[/^voluntary_ctxt_switches:\s*(\d+)/, 1].to_i
  end
end

before = resident_megabytes
held = Array.new(2_000) { |i| i.even? ? "x" * 100_000 : Array.new(500) { "y" * 100 } }
p resident_megabytes > before + 150
held.clear
p 600.times.any? { sleep(0.1) && resident_megabytes < before + 60 }

# The frames of a sleep lie where those of the peak did, and must not show what these held.
def peak = Array.new(150_000) { "x" * 1_000 }.size

def idle_after_peak(limit)
  peak
  60.times.any? { sleep(1) && resident_megabytes < limit }
end
p idle_after_peak(before + 60)

# Waking from the sleep, and reading the counts, take a few.
p(30.times.any? do
  count = context_switches
  sleep 1
  context_switches - count < 30
end)
