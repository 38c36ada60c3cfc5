# Short-lived objects of floats: spheres on a plane, with shadows and reflections.
class Vector
  attr_reader :x, :y, :z

  def initialize(x, y, z)
    @x = x
    @y = y
    @z = z
  end

  def +(other) = Vector.new(x + other.x, y + other.y, z + other.z)
  def -(other) = Vector.new(x - other.x, y - other.y, z - other.z)
  def *(factor) = Vector.new(x * factor, y * factor, z * factor)
  def dot(other) = x * other.x + y * other.y + z * other.z
  def unit = self * (1 / Math.sqrt(dot(self)))
end

Ray = Struct.new(:origin, :direction) do
  def at(distance) = origin + direction * distance
end

class Sphere
  attr_reader :colour

  def initialize(centre, radius, colour)
    @centre = centre
    @radius = radius
    @colour = colour
  end

  def distance_along(ray)
    offset = @centre - ray.origin
    along = offset.dot(ray.direction)
    square = @radius**2 - offset.dot(offset) + along**2
    along - Math.sqrt(square) if square >= 0
  end

  def normal_at(point) = (point - @centre).unit
end

class Floor
  UP = Vector.new(0.0, 1.0, 0.0)

  def colour = Vector.new(0.8, 0.8, 0.8)
  def distance_along(ray) = ray.direction.y < 0 ? -ray.origin.y / ray.direction.y : nil
  def normal_at(_point) = UP
end

class Scene
  SKY = Vector.new(0.3, 0.5, 0.9)
  LIGHT = Vector.new(-1.0, 2.0, -1.0).unit

  def initialize(shapes) = @shapes = shapes

  def trace(ray, bounces: 3)
    shape, distance = nearest(ray)
    return SKY unless shape
    point = ray.at(distance)
    normal = shape.normal_at(point)
    light = nearest(Ray.new(point, LIGHT)) ? 0.0 : [normal.dot(LIGHT), 0.0].max
    colour = shape.colour * (0.1 + 0.9 * light)
    return colour if bounces.zero?
    reflected = ray.direction - normal * (2 * normal.dot(ray.direction))
    colour * 0.7 + trace(Ray.new(point, reflected), bounces: bounces - 1) * 0.3
  end

  private

  def nearest(ray)
    best = nil
    @shapes.each do |shape|
      distance = shape.distance_along(ray)
      best = [shape, distance] if distance && distance > 1e-6 && (best.nil? || distance < best[1])
    end
    best
  end
end

SIZE = 500
spheres = (0...6).map do |index|
  Sphere.new(Vector.new(index * 1.5 - 4, 1.0, 4.0 + index % 3), 1.0, Vector.new(index / 6.0, 0.5, 0.2))
end
scene = Scene.new([Floor.new, *spheres])
eye = Vector.new(0.0, 1.5, -2.0)
brightness = 0
SIZE.times do |row|
  SIZE.times do |column|
    direction = Vector.new(column.to_f / SIZE - 0.5, 0.5 - row.to_f / SIZE, 0.8).unit
    colour = scene.trace(Ray.new(eye, direction))
    brightness += (255 * (colour.x + colour.y + colour.z)).to_i
  end
end
puts brightness
