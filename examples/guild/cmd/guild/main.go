// Command guild runs the example of actors and jobs, with all of Lamina's subcommands.
package main

import (
	"github.com/lamina-mmo/lamina/cli"
	"github.com/lamina-mmo/lamina/examples/guild"
)

func main() { cli.Main(guild.New(), guild.Chaos(1000)) }
