package world

import (
	"errors"
	"fmt"
	"hash/maphash"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/lamina-mmo/lamina/internal/replica/navmesh"
)

// keptMeshes is how many meshes the process remembers. A view keeps its own for as long as it needs it.
const keptMeshes = 8

var (
	// meshes is shared by all views, so that a thousand robots in a zone hold one mesh.
	meshes   meshCache
	wallSeed = maphash.MakeSeed()
)

type meshKey struct {
	digest uint64
	bytes  int
	flat   bool // the mesh is made here, and the digest is a hash of the walls
}

type meshCache struct {
	mu     sync.Mutex
	recent []*sharedMesh // the latest first
}

func (c *meshCache) get(key meshKey) *sharedMesh {
	c.mu.Lock()
	defer c.mu.Unlock()
	shared := &sharedMesh{meshKey: key}
	if i := slices.IndexFunc(c.recent, func(m *sharedMesh) bool { return m.meshKey == key }); i >= 0 {
		shared = c.recent[i]
		c.recent = slices.Delete(c.recent, i, i+1)
	}
	c.recent = append([]*sharedMesh{shared}, c.recent[:min(len(c.recent), keptMeshes-1)]...)
	return shared
}

// A sharedMesh is a mesh, or as much of it as has arrived. Each view that lacks it asks for the next part,
// and the first answer counts. So a client that stalls holds up no other.
type sharedMesh struct {
	meshKey
	mesh atomic.Pointer[navmesh.Mesh]

	mu      sync.Mutex
	arrived []byte
}

func (m *sharedMesh) build(construct func() *navmesh.Mesh) *navmesh.Mesh {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.mesh.Load() == nil {
		m.mesh.Store(construct())
	}
	return m.mesh.Load()
}

// missing returns the offset of the next part, and reports false if the mesh is complete.
func (m *sharedMesh) missing() (offset int, lacking bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return len(m.arrived), m.mesh.Load() == nil
}

// add takes a part, and decodes the mesh if that was the last.
func (m *sharedMesh) add(offset int, part []byte) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	switch {
	case m.bytes > navmesh.MaxBytes:
		return fmt.Errorf("it has %d bytes, and the limit is %d", m.bytes, navmesh.MaxBytes)
	case len(part) == 0 || offset+len(part) > m.bytes:
		return fmt.Errorf("a part of %d bytes at offset %d does not fit its %d bytes", len(part), offset, m.bytes)
	case offset != len(m.arrived) || m.mesh.Load() != nil:
		return nil
	}
	m.arrived = append(m.arrived, part...)
	if len(m.arrived) < m.bytes {
		return nil
	}
	mesh, err := navmesh.Decode(m.arrived)
	m.arrived = nil
	if err != nil {
		return err
	}
	if mesh.Digest() != m.digest {
		return errors.New("it does not match its digest")
	}
	m.mesh.Store(mesh)
	return nil
}
