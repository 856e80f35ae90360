package fixed_test

import (
	"fmt"

	"github.com/lamina-mmo/lamina/client/fixed"
)

func Example() {
	velocity := fixed.Vec{X: fixed.FromInt(3), Y: fixed.FromInt(4)}
	step := velocity.Scale(fixed.Ratio(1, 2))
	fmt.Println(velocity.Len().Int(), step.X.Float(), step.Y.Float())
	// Output: 5 1.5 2
}
