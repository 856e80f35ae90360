package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"

	"github.com/lamina-mmo/lamina/server"
)

type dataCommand struct {
	Folder string `arg:"" optional:"" type:"existingdir" help:"A folder of tables. The default is those that are built into this program."`
	JSON   bool   `name:"json" help:"Print the tables as the game would see them."`
}

func (c *dataCommand) Run(game server.Game) error {
	if err := checkOwnBinary("data"); err != nil {
		return err
	}
	if game.Data == nil {
		return errors.New("this game has no data: set Data in its server.Game")
	}
	files := game.Data.Files()
	if c.Folder != "" {
		files = os.DirFS(c.Folder)
	}
	tables, err := game.Data.Read(files)
	if err != nil {
		return listed{err}
	}
	if !c.JSON {
		_, err = fmt.Println("The tables have no mistakes.")
		return err
	}
	out := json.NewEncoder(os.Stdout)
	out.SetIndent("", "  ")
	return out.Encode(tables)
}
