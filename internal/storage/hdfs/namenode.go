package hdfs

import (
	"errors"
	"io/fs"
	"reflect"
	"unsafe"

	"github.com/colinmarc/hdfs/v2"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"

	"lakecomb/internal/table"
)

// This file makes the two calls that the library cannot: a rename that does not overwrite, and a second request to
// complete a file. Both go through its own connection, which it does not export.

var errOtherLibrary = errors.Join(
	table.Unsupportedf("this build has a version of the HDFS client that cannot commit"),
	fs.ErrInvalid,
)

// hidden returns an unexported field of a struct, or nil.
func hidden(pointer any, name string) any {
	field := reflect.ValueOf(pointer).Elem().FieldByName(name)
	if !field.IsValid() {
		return nil
	}
	return reflect.NewAt(field.Type(), unsafe.Pointer(field.UnsafeAddr())).Elem().Interface()
}

type connection interface {
	Execute(method string, request, reply proto.Message) error
}

// fields are those of a request, by their names in Hadoop's protocol.
type fields map[protoreflect.Name]any

// call takes the name of a method, and that with which its messages begin.
func (c *cluster) call(method, messages string, arguments fields) (protoreflect.Message, error) {
	nameNode, fits := hidden(c.client, "namenode").(connection)
	requestType, requestErr := protoregistry.GlobalTypes.FindMessageByName(
		"hadoop.hdfs." + protoreflect.FullName(messages) + "RequestProto",
	)
	replyType, replyErr := protoregistry.GlobalTypes.FindMessageByName(
		"hadoop.hdfs." + protoreflect.FullName(messages) + "ResponseProto",
	)
	if !fits || requestErr != nil || replyErr != nil {
		return nil, errOtherLibrary
	}
	request, reply := requestType.New(), replyType.New()
	for name, value := range arguments {
		request.Set(request.Descriptor().Fields().ByName(name), protoreflect.ValueOf(value))
	}
	return reply, nameNode.Execute(method, request.Interface(), reply.Interface())
}

func (c *cluster) rename(from, to string, overwrite bool) error {
	_, err := c.call("rename2", "Rename2", fields{"src": from, "dst": to, "overwriteDest": overwrite})
	return err
}

// closer returns what closes a file, and may be called again while that fails with [hdfs.ErrReplicating].
// The library's second request leaves out the last block. If the name node had not yet heard of the block before
// that at the first, it would then never complete the file.
func (c *cluster) closer(out *hdfs.FileWriter, name string) func() error {
	blockWriter := reflect.ValueOf(hidden(out, "blockWriter"))
	if !blockWriter.IsValid() || blockWriter.IsNil() {
		return out.Close
	}
	asked := false
	return func() error {
		if !asked {
			asked = true
			return out.Close()
		}
		located := blockWriter.Elem().FieldByName("Block").Interface().(proto.Message).ProtoReflect()
		last := located.Get(located.Descriptor().Fields().ByName("b")).Message()
		reply, err := c.call("complete", "Complete", fields{"src": name, "clientName": c.client.Name(), "last": last})
		if err == nil && !reply.Get(reply.Descriptor().Fields().ByName("result")).Bool() {
			return &fs.PathError{Op: "close", Path: name, Err: hdfs.ErrReplicating}
		}
		return err
	}
}
