package client_test

import (
	"context"
	"fmt"
	"log"

	"github.com/lamina-mmo/lamina/client"
	"github.com/lamina-mmo/lamina/packets/pb"
)

// This needs a server, such as that of `lamina dev`.
func Example() {
	ctx := context.Background()
	c, err := client.Dial(ctx, "127.0.0.1:7000", client.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer c.Close()

	client.On(c, func(said *pb.GSCL_CHAT_NOT) { fmt.Println(said.From, "says", said.Text) })
	if _, err = c.Login(ctx, &pb.CLGS_LOGIN_REQ{Name: "Ann", Password: "a long password", Create: true}); err == nil {
		_, err = client.Call(ctx, c, &pb.CLGS_CHAT_REQ{Channel: pb.Channel_WORLD, Text: "hello"})
	}
	if err != nil {
		log.Print(err)
	}
}
