package world

// ForgetMeshes empties the process's cache, so that a test sees its mesh being fetched.
func ForgetMeshes() {
	meshes.mu.Lock()
	defer meshes.mu.Unlock()
	meshes.recent = nil
}
