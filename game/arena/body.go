package arena

import "github.com/lamina-mmo/lamina/client/fixed"

func (b *Body) near(other *Body, distance fixed.Num) bool {
	apart := b.At.Sub(other.At)
	return apart.X.Abs() < distance && apart.Y.Abs() < distance && apart.Len() < distance
}

// approach returns the direction from other to b, and how fast the two are closing along it.
func (b *Body) approach(other *Body) (fixed.Vec, fixed.Num) {
	away := b.At.Sub(other.At).Unit()
	return away, max(other.Velocity.Sub(b.Velocity).Dot(away), 0)
}

// bump is a collision of two players, who weigh the same. The extra thrust parts those who overlap at rest.
func (b *Body) bump(other *Body) {
	away, closing := b.approach(other)
	push := away.Scale(closing + thrust)
	b.Velocity, other.Velocity = b.Velocity.Add(push), other.Velocity.Sub(push)
}

// rebound is a ball's collision with a player, who does not feel it.
func (b *Body) rebound(player *Body) {
	away, closing := b.approach(player)
	b.Velocity = b.Velocity.Add(away.Scale(closing + closing + thrust))
}

// glide moves b by one frame, after which it keeps a share of its speed.
func (b *Body) glide(share, radius fixed.Num) {
	b.At.X, b.Velocity.X = slide(b.At.X, b.Velocity.X, halfWidth-radius)
	b.At.Y, b.Velocity.Y = slide(b.At.Y, b.Velocity.Y, halfHeight-radius)
	b.Velocity = b.Velocity.Scale(share)
}

// slide moves along one axis, between walls at -wall and wall.
func slide(at, speed, wall fixed.Num) (fixed.Num, fixed.Num) {
	at += speed
	if at < -wall || at > wall {
		return min(max(at, -wall), wall), -speed
	}
	return at, speed
}
