// Package backends adds HDFS, OSS, GCS and Azure, the Hive metastore and Glue, and the locks of ZooKeeper, Hive and
// DynamoDB to the library. Import it for that effect alone:
//
//	import _ "lakecomb/backends"
//
// A program that leaves it out links none of their clients. The command lakecomb has them all.
package backends

import (
	"lakecomb/internal/catalog"
	"lakecomb/internal/catalog/glue"
	"lakecomb/internal/catalog/hive"
	"lakecomb/internal/hadoop"
	"lakecomb/internal/locate"
	"lakecomb/internal/lock"
	"lakecomb/internal/lock/dynamodb"
	"lakecomb/internal/lock/hivelock"
	"lakecomb/internal/lock/zookeeper"
	"lakecomb/internal/storage"
	"lakecomb/internal/storage/azure"
	"lakecomb/internal/storage/gcs"
	"lakecomb/internal/storage/hdfs"
	"lakecomb/internal/storage/oss"
)

func init() {
	locate.Link(locate.Linked{
		Stores: map[string]func(hadoop.Access) storage.Backend{
			"hdfs": func(access hadoop.Access) storage.Backend { return &hdfs.Backend{Access: access} },
			"oss":  oss.NewBackend, "gs": gcs.NewBackend, "abfs": azure.NewBackend, "abfss": azure.NewBackend,
		},
		Catalogs: map[string]catalog.Opener{"thrift": hive.Open, "glue": glue.Open},
		Locks:    map[string]lock.Opener{lock.ZooKeeper: zookeeper.Open, lock.Hive: hivelock.Open, lock.DynamoDB: dynamodb.Open},
	})
}
