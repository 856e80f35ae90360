// Package settings declares every setting, and reads them from defaults, a TOML
// file, LAMINA_* variables and --set, in rising priority.
package settings

import "time"

// Settings is the whole configuration of a game server or a center. A field's
// tags give its key, its default, its range and its line in the manual.
type Settings struct {
	Server   Server   `key:"server"`
	Center   Center   `key:"center"`
	Cluster  Cluster  `key:"cluster"`
	Database Database `key:"database"`
	Network  Network  `key:"network"`
	User     User     `key:"user"`
	Limits   Limits   `key:"limits"`
	Account  Account  `key:"account"`
	Chat     Chat     `key:"chat"`
	Party    Party    `key:"party"`
	Console  Console  `key:"console"`
	Log      Log      `key:"log"`
}

// Server is about one game server.
type Server struct {
	ID          string        `key:"id" default:"server-1" is:"id" doc:"This server's name, unique in the cluster: letters, digits, - and _."`
	Listen      string        `key:"listen" default:"127.0.0.1:7000" is:"address" doc:"Where clients connect over TCP."`
	Admin       string        `key:"admin" default:"127.0.0.1:7100" is:"address" doc:"Serves /healthz, /readyz and /metrics."`
	Capacity    int           `key:"capacity" default:"10000" min:"1" doc:"The most players on this server."`
	StopTimeout time.Duration `key:"stop_timeout" default:"20s" min:"100ms" doc:"How long a stop may take to save every player."`
}

// Center is about the center.
type Center struct {
	ID     string `key:"id" default:"center-1" is:"id" doc:"This center's name, unique in the cluster."`
	Listen string `key:"listen" default:"127.0.0.1:7200" is:"address" doc:"Where the embedded NATS server listens."`
	Admin  string `key:"admin" default:"127.0.0.1:7102" is:"address" doc:"Serves /healthz, /readyz and /metrics."`
}

// Cluster is about the link between members.
type Cluster struct {
	URLs           []string      `key:"urls" default:"nats://127.0.0.1:7200" doc:"Where a game server finds the center's NATS server."`
	Secret         string        `key:"secret" secret:"true" doc:"The credential that all members share, of 16 characters or more. Required."`
	RequestTimeout time.Duration `key:"request_timeout" default:"3s" min:"100ms" doc:"How long a request to another member is retried."`
}

// Database is about PostgreSQL.
type Database struct {
	URL                    string        `key:"url" secret:"true" doc:"The PostgreSQL connection string. Required."`
	Migrate                bool          `key:"migrate" default:"true" doc:"Apply pending migrations at start."`
	Workers                int           `key:"workers" default:"4" min:"1" max:"256" doc:"Connections for calls that share commits. A process opens up to twice as many, and one more."`
	Queue                  int           `key:"queue" default:"32768" min:"1" doc:"The most calls that may wait; further ones get BUSY."`
	StatementTimeout       time.Duration `key:"statement_timeout" default:"5s" min:"10ms" doc:"How long one call may run."`
	LockTimeout            time.Duration `key:"lock_timeout" default:"4s" min:"10ms" doc:"How long one call may wait for a lock."`
	IdleTransactionTimeout time.Duration `key:"idle_transaction_timeout" default:"3s" min:"100ms" doc:"How long a frozen server can hold its locks."`
	KeepReceipts           time.Duration `key:"keep_receipts" default:"15m" min:"1s" doc:"How long a write's outcome is kept for a resend. Longer than account.resume_ttl."`
}

// Network is about the network layer.
type Network struct {
	Loops int `key:"loops" default:"1" min:"1" max:"256" doc:"The number of event loops."`
}

// User is about the user layer.
type User struct {
	Shards      int           `key:"shards" default:"1" min:"1" max:"1" doc:"The number of user loops."`
	WriteBehind time.Duration `key:"write_behind" default:"5s" min:"10ms" doc:"How long write-behind state may stay unsaved: what a crash can lose."`
}

// Limits bound what one client can cost.
type Limits struct {
	Connections       int           `key:"connections" default:"0" min:"0" doc:"The most connections in all; 0 is server.capacity plus a quarter, and at least 1,000 more."`
	RequestsPerSecond int           `key:"requests_per_second" default:"500" min:"0" doc:"For each connection, with bursts of two seconds' worth; 0 is no limit."`
	BytesPerSecond    int           `key:"bytes_per_second" default:"1048576" min:"0" doc:"For each connection, with bursts of two seconds' worth; 0 is no limit."`
	FrameBytes        int           `key:"frame_bytes" default:"65536" min:"256" max:"8388608" doc:"The largest body that a client may send."`
	BacklogBytes      int           `key:"backlog_bytes" default:"1048576" min:"4096" doc:"Unsent bytes after which a client that does not read is dropped."`
	Mailbox           int           `key:"mailbox" default:"256" min:"1" max:"1024" doc:"Requests that may wait for one player; further ones get BUSY."`
	HandshakeTimeout  time.Duration `key:"handshake_timeout" default:"10s" min:"10ms" doc:"From connecting to HELLO."`
	LoginTimeout      time.Duration `key:"login_timeout" default:"60s" min:"10ms" doc:"From HELLO to a LOGIN or RESUME that succeeds."`
	IdleTimeout       time.Duration `key:"idle_timeout" default:"45s" min:"30ms" doc:"Silence after which a connection is closed. The heartbeat is a third of it."`
	Exempt            []string      `key:"exempt" doc:"Addresses and CIDR ranges that no per-address limit applies to. lamina dev sets loopback."`
	Hashes            int           `key:"hashes" default:"2" min:"1" doc:"Password hashes computed at once; each takes 19 MiB."`
}

// Account is about logins.
type Account struct {
	Linger    time.Duration `key:"linger" default:"30s" min:"0s" doc:"How long a player stays on its server after its connection drops."`
	ResumeTTL time.Duration `key:"resume_ttl" default:"10m" min:"1s" doc:"How long a resume token outlives its player's stay on a server."`
}

// Chat is about chat.
type Chat struct {
	MaxLength int `key:"max_length" default:"1000" min:"1" max:"16000" doc:"The most characters in a message."`
}

// Party is about parties. The center reads these.
type Party struct {
	MaxSize     int           `key:"max_size" default:"8" min:"2" max:"200" doc:"The most members in a party."`
	InviteTTL   time.Duration `key:"invite_ttl" default:"60s" min:"10ms" doc:"How long an invitation can be accepted."`
	LeaderGrace time.Duration `key:"leader_grace" default:"30s" min:"10ms" doc:"How long a leader may be offline before a member who is online takes over."`
}

// Console is about the operator's Lua console.
type Console struct {
	Socket  string        `key:"socket" doc:"The Unix socket to serve it on; empty for none."`
	Timeout time.Duration `key:"timeout" default:"5s" min:"10ms" doc:"How long one command may run."`
}

// Log is about logging.
type Log struct {
	Level  string `key:"level" default:"info" oneof:"trace,debug,info,warn,error" doc:"The least severe level that is written."`
	Format string `key:"format" default:"auto" oneof:"auto,text,json" doc:"auto is text on a terminal and JSON otherwise."`
}
