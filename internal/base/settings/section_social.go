package settings

import "time"

// Chat is about chat.
type Chat struct {
	MaxLength      int           `key:"max_length" default:"1000" min:"1" max:"16000" doc:"The most characters in a message."`
	PerSecond      int           `key:"per_second" default:"20" min:"0" doc:"Messages and friend requests that a player may send in a second, over time; 0 is no limit."`
	Burst          int           `key:"burst" default:"200" min:"1" doc:"How many of them a player may send at once."`
	WorldPause     time.Duration `key:"world_pause" default:"0s" min:"0s" doc:"Slow mode: the least time between a player's messages in world chat; 0 is no limit."`
	Inbox          int           `key:"inbox" default:"500" min:"1" max:"10000" doc:"The most whispers kept for a player who is offline."`
	InboxPerSender int           `key:"inbox_per_sender" default:"100" min:"1" doc:"The most of them from one sender."`
	History        int           `key:"history" default:"1000" min:"1" doc:"The most messages in a named channel's history."`
	KeepFor        time.Duration `key:"keep_for" default:"720h" min:"10ms" doc:"How long whispers and history are kept."`
}

// Party is about parties. Game servers apply the rate of invitations, and the center applies the rest.
type Party struct {
	MaxSize     int           `key:"max_size" default:"8" min:"2" max:"200" doc:"The most members in a party."`
	InviteTTL   time.Duration `key:"invite_ttl" default:"60s" min:"10ms" doc:"How long an invitation can be accepted."`
	LeaderGrace time.Duration `key:"leader_grace" default:"30s" min:"10ms" doc:"How long a leader may be offline before a member who is online takes over. The center waits at least 3 s."`

	InvitesPerSecond int `key:"invites_per_second" default:"3" min:"0" doc:"Invitations that an account may send in a second, over time, with bursts of 60, or of max_size if that is larger; 0 is no limit."`
}
