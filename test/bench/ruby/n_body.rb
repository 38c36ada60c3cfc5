# Floats in objects: the outer planets round the sun.
SOLAR_MASS = 4 * Math::PI**2
DAYS_PER_YEAR = 365.24

class Body
  attr_accessor :x, :y, :z, :vx, :vy, :vz
  attr_reader :mass

  def initialize(position, velocity, mass)
    @x, @y, @z = position
    @vx, @vy, @vz = velocity.map { |speed| speed * DAYS_PER_YEAR }
    @mass = mass * SOLAR_MASS
  end

  def attract(other, dt)
    dx = @x - other.x
    dy = @y - other.y
    dz = @z - other.z
    squared = dx * dx + dy * dy + dz * dz
    pull = dt / (squared * Math.sqrt(squared))
    @vx -= dx * other.mass * pull
    @vy -= dy * other.mass * pull
    @vz -= dz * other.mass * pull
    other.vx += dx * @mass * pull
    other.vy += dy * @mass * pull
    other.vz += dz * @mass * pull
  end

  def move(dt)
    @x += dt * @vx
    @y += dt * @vy
    @z += dt * @vz
  end
end

def energy(bodies)
  kinetic = bodies.sum { |body| 0.5 * body.mass * (body.vx**2 + body.vy**2 + body.vz**2) }
  kinetic - bodies.combination(2).sum do |a, b|
    a.mass * b.mass / Math.sqrt((a.x - b.x)**2 + (a.y - b.y)**2 + (a.z - b.z)**2)
  end
end

bodies = [
  Body.new([0.0, 0.0, 0.0], [0.0, 0.0, 0.0], 1.0),
  Body.new([4.8414, -1.1603, -0.1036], [1.6601e-3, 7.6990e-3, -6.9046e-5], 9.5479e-4),
  Body.new([8.3434, 4.1248, -0.4035], [-2.7674e-3, 4.9985e-3, 2.3042e-5], 2.8589e-4),
  Body.new([12.8944, -15.1112, -0.2233], [2.9646e-3, 2.3785e-3, -2.9659e-5], 4.3662e-5),
  Body.new([15.3797, -25.9193, 0.1793], [2.6807e-3, 1.6282e-3, -9.5159e-5], 5.1514e-5)
]
puts format("%.9f", energy(bodies))
400_000.times do
  bodies.each_with_index do |body, index|
    (index + 1...bodies.size).each { |other| body.attract(bodies[other], 0.01) }
  end
  bodies.each { |body| body.move(0.01) }
end
puts format("%.9f", energy(bodies))
