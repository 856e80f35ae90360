package world

import (
	"github.com/lamina-mmo/lamina/internal/replica/scene"
	"github.com/lamina-mmo/lamina/internal/replica/terrain"
)

type (
	// A Point is a place in a zone: X and Y. The unit is the game's choice.
	Point = scene.Point
	// A Rect is an area with sides along the axes: X, Y, Width and Height.
	Rect = terrain.Rect
	// A Gate has a Name and an Area, and leads To a zone and a point of Arrival there.
	Gate = scene.Gate
	// A Map is the fixed part of a zone. docs/reference/world.md lists its fields.
	Map = scene.Map
)
