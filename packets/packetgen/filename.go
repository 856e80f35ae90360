package packetgen

import (
	"go/build"
	"io"
	"strings"
)

// forEveryPlatform returns a name under which Go compiles a file everywhere. Go would
// build shop_android.pb.go for Android alone, so that becomes shop_android_proto.pb.go.
func forEveryPlatform(name string) string {
	nowhere := build.Context{
		GOOS: "none", GOARCH: "none",
		OpenFile: func(string) (io.ReadCloser, error) { return io.NopCloser(strings.NewReader("package p")), nil },
	}
	if built, _ := nowhere.MatchFile("", name); built { // The file above cannot fail to be read.
		return name
	}
	return strings.Replace(name, ".", "_proto.", 1)
}
