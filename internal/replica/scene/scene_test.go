package scene_test

import (
	"fmt"
	"iter"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lamina-mmo/lamina/internal/replica/scene"
	"github.com/lamina-mmo/lamina/internal/replica/terrain"
	"github.com/lamina-mmo/lamina/packets/pb"
)

// A field is a scene of 40 by 40 units with one wall, in which three entities can be spawned.
type field struct {
	*scene.Scene
	avatars, wolves, trees *scene.Class
	health, name           *scene.Variable
	serial                 uint64
}

func newField() *field {
	var classes scene.Classes
	f := &field{avatars: classes.Add("avatar"), wolves: classes.Add("wolf"), trees: classes.Add("tree")}
	f.health, f.name = f.wolves.Number("health", 0.5, scene.Authority, scene.Everyone), f.wolves.Text("name", scene.Authority, scene.Everyone)
	f.Scene = scene.New(scene.Lay(scene.Map{Name: "field", Width: 40, Height: 40, Walls: []terrain.Rect{{X: 20, Width: 1, Height: 10}}}), classes, 3)
	return f
}

// spawn returns nil if the scene is full.
func (f *field) spawn(class *scene.Class, x, y float64) *scene.Entity {
	f.serial++
	if e := new(scene.Entity); f.Spawn(e, f.serial, class, scene.Point{X: x, Y: y}, 0) {
		return e
	}
	return nil
}

func (f *field) enter(player int64, x, y float64) *scene.Entity {
	e := new(scene.Entity)
	f.Add(e, f.NewState(uint64(player), f.avatars, scene.Point{X: x, Y: y}, player), true)
	return e
}

func (f *field) all(class *scene.Class) iter.Seq[*scene.Entity] {
	return func(yield func(*scene.Entity) bool) { f.All(class, yield) }
}

func TestOnlySpawnedEntitiesCountAgainstTheLimit(t *testing.T) {
	f := newField()
	f.enter(1, 0, 0)
	first := f.spawn(f.wolves, 1, 1)
	if f.spawn(f.wolves, 2, 2) == nil || f.spawn(f.trees, 3, 3) == nil || f.spawn(f.trees, 4, 4) != nil {
		t.Fatalf("the scene has %d entities; want an avatar and three others", f.Len())
	}
	if first.ID() != scene.SpawnedBit|1 || f.Entity(first.ID()) != first || first.Class() != f.wolves || first.IsAvatar() {
		t.Errorf("the first wolf is %+v", first.State())
	}
	f.Remove(first)
	if first.Exists() || f.Entity(first.ID()) != nil || f.spawn(f.trees, 4, 4) == nil {
		t.Error("a removed entity has kept its place")
	}
}

func TestAnEntityReplacesTheOneWithItsID(t *testing.T) {
	f := newField()
	old, fresh := f.enter(1, 0, 0), f.enter(1, 5, 5)
	f.Remove(old)
	f.Remove(nil)
	newField().Remove(fresh)
	if old.Exists() || !fresh.Exists() || f.Entity(1) != fresh || f.Avatars() != 1 || f.Len() != 1 {
		t.Errorf("the scene has %d entities, of which %d are avatars; want only the later avatar", f.Len(), f.Avatars())
	}
}

func TestQueriesFindOneClass(t *testing.T) {
	f := newField()
	far, near, tree := f.spawn(f.wolves, 13, 14), f.spawn(f.wolves, 11, 10), f.spawn(f.trees, 10, 10)
	for radius, want := range map[float64][]*scene.Entity{0.5: nil, 4.9: {near}, 5: {near, far}} {
		if got := f.Near(f.wolves, tree.Position(), radius); !slices.Equal(got, want) {
			t.Errorf("within %v there are %d wolves; want %d, nearest first", radius, len(got), len(want))
		}
	}
	if got := tree.Distance(far); got != 5 {
		t.Errorf("the distance is %v, want 5", got)
	}
	for wolf := range f.all(f.wolves) {
		f.Remove(wolf)
	}
	if left := slices.Collect(f.all(nil)); !slices.Equal(left, []*scene.Entity{tree}) {
		t.Errorf("%d entities are left; want only the tree", len(left))
	}
}

func TestPositionsStayWithinTheMap(t *testing.T) {
	f := newField()
	wolf := f.spawn(f.wolves, -3, 99)
	spawned := wolf.Position()
	wolf.MoveTo(scene.Point{X: 99, Y: 1.01})
	f.Remove(wolf)
	wolf.MoveTo(scene.Point{})
	if spawned != (scene.Point{Y: 40}) || wolf.Position() != (scene.Point{X: 40, Y: 1}) {
		t.Errorf("it was spawned at %v, and ended at %v", spawned, wolf.Position())
	}
}

func TestVariablesAreRoundedAndFrozenByRemoval(t *testing.T) {
	f := newField()
	wolf := f.spawn(f.wolves, 0, 0)
	f.health.Set(wolf, 7.3, "")
	f.name.Set(wolf, 0, "Grey")
	f.Remove(wolf)
	f.health.Set(wolf, 1, "")
	if f.health.Number(wolf) != 7.5 || f.name.Text(wolf) != "Grey" {
		t.Errorf("the wolf has %v", wolf.State().Values)
	}
}

func TestMistakesPanicWithTheirCause(t *testing.T) {
	for cause, mistake := range map[string]func(*field){
		"of wolf, not of tree":     func(f *field) { f.health.Number(f.spawn(f.trees, 0, 0)) },
		"2^53":                     func(f *field) { f.health.Set(f.spawn(f.wolves, 0, 0), math.NaN(), "") },
		"control characters":       func(f *field) { f.name.Set(f.spawn(f.wolves, 0, 0), 0, "a\n") },
		"avatars cannot be":        func(f *field) { f.spawn(f.avatars, 0, 0) },
		`variable "name" already`:  func(f *field) { f.wolves.Text("name", scene.Authority, scene.Everyone) },
		"must be above zero":       func(f *field) { f.trees.Number("height", 0, scene.Authority, scene.Everyone) },
		`two classes named "wolf"`: func(f *field) { (&scene.Classes{f.wolves}).Add("wolf") },
	} {
		t.Run(cause, func(t *testing.T) {
			defer func() {
				if got := fmt.Sprint(recover()); !strings.Contains(got, cause) {
					t.Errorf("the panic was %s", got)
				}
			}()
			mistake(newField())
		})
	}
}

func TestCheckNamesTheMapWhoseGateLeadsNowhere(t *testing.T) {
	town := scene.Lay(scene.Map{Name: "town", Width: 9, Height: 9, Gates: []scene.Gate{{To: "field"}}})
	if err := scene.Check([]*scene.Layout{town, newField().Layout}); err != nil {
		t.Error(err)
	}
	if err := scene.Check([]*scene.Layout{town}); err == nil || !strings.HasPrefix(err.Error(), `"town": gate "field"`) {
		t.Errorf("got %v", err)
	}
}

func TestAWallOrAMoveToCorrectsTheClient(t *testing.T) {
	f, now := newField(), time.Now()
	avatar := f.enter(1, 18, 5)
	var viewer scene.Viewer
	viewer.Start(1, avatar)
	corrections := func() uint32 {
		var s pb.GSCL_SNAPSHOT_NOT
		viewer.Snapshot(&s, 1000)
		f.Advance()
		return s.Corrections
	}
	moved, refused := viewer.Input(now, &pb.CLGS_INPUT_NOT{View: 1, Input: 2, Path: []uint32{19 * 32, 5 * 32, 22 * 32, 5 * 32}})
	if !moved || !refused || avatar.Position().X != 19 || corrections() != 1 {
		t.Errorf("after a walk into the wall, the avatar is at %v", avatar.Position())
	}
	avatar.MoveTo(scene.Point{X: 30, Y: 5})
	if got := corrections(); got != 2 {
		t.Errorf("there have been %d corrections, want 2", got)
	}
}

func TestATickAllocatesNothing(t *testing.T) {
	f := newField()
	wolf, x := f.spawn(f.wolves, 5, 5), 0.0
	var viewer scene.Viewer
	var s pb.GSCL_SNAPSHOT_NOT
	viewer.Start(1, f.enter(1, 5, 5))
	ack := &pb.CLGS_INPUT_NOT{View: 1}
	allocations := testing.AllocsPerRun(100, func() {
		x = math.Mod(x+1, 5)
		for e := range f.all(f.wolves) {
			e.MoveTo(scene.Point{X: x, Y: 5})
			f.health.Set(e, x, "")
		}
		if len(f.Near(f.avatars, wolf.Position(), 10)) != 1 || !viewer.Snapshot(&s, 1000) {
			t.Fatal("the wolf and the avatar do not see each other")
		}
		ack.Ack = s.Seq
		viewer.Input(time.Time{}, ack)
		f.Advance()
	})
	if allocations != 0 {
		t.Errorf("a tick makes %v allocations", allocations)
	}
}
