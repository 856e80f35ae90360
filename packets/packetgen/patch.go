package packetgen

import (
	"fmt"
	"regexp"

	"google.golang.org/protobuf/compiler/protogen"
)

var (
	// vtprotobuf states the version of the running program as its own, which would
	// change the output with every commit.
	programVersion = regexp.MustCompile(`(?m)^// protoc-gen-go-vtproto version:.*\n`)
	// It also keeps unknown fields without checking them. A server that passed on a
	// client's message would then send other clients bytes that they cannot decode.
	keptUnknownFields = regexp.MustCompile(`(?m)^\s*m\.unknownFields = append\(m\.unknownFields, .*\n`)
)

// patch corrects the code that vtprotobuf v0.6.0 writes, which has no options for this.
func patch(code []byte, plugin *protogen.Plugin) []byte {
	code = keptUnknownFields.ReplaceAll(programVersion.ReplaceAll(code, nil), nil)
	for _, file := range plugin.Files {
		if file.Generate {
			code = sendNilCases(code, file.Messages)
		}
	}
	return code
}

// sendNilCases makes a oneof case whose message is nil go out as an empty message, as
// proto.Marshal does. vtprotobuf leaves such a case out. Its methods accept a nil
// message, so it is enough to take away the test that skips them.
func sendNilCases(code []byte, messages []*protogen.Message) []byte {
	for _, message := range messages {
		for _, field := range message.Fields {
			if field.Message != nil && field.Oneof != nil && !field.Oneof.Desc.IsSynthetic() {
				test := regexp.MustCompile(fmt.Sprintf(
					`(?s)(func \(m \*%s\) (?:SizeVT|MarshalToSizedBufferVT)\(.*?\n\t)if m\.%s != nil \{`, field.GoIdent.GoName, field.GoName))
				code = test.ReplaceAll(code, []byte("${1}{"))
			}
		}
		code = sendNilCases(code, message.Messages)
	}
	return code
}
