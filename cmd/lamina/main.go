// Command lamina runs the reference game, and the tools that come with the framework.
package main

import (
	"github.com/lamina-mmo/lamina/cli"
	"github.com/lamina-mmo/lamina/game"
	"github.com/lamina-mmo/lamina/game/robots"
)

func main() { cli.Main(game.New(), robots.Scenarios()...) }
