package wire

import (
	"context"
	"encoding/json"

	"github.com/hashicorp/go-plugin"
	"google.golang.org/grpc"
	"google.golang.org/grpc/encoding"
)

// Handshake identifies an mrt plugin and its protocol version.
var Handshake = plugin.HandshakeConfig{ProtocolVersion: 2, MagicCookieKey: "MRT_PLUGIN", MagicCookieValue: "map-shuffle-reduce"}

const (
	// AttachEnv names the socket at which a host waits for a plugin that is started by hand.
	// The host sends an [Attachment], and the plugin prints its handshake there.
	AttachEnv = "MRT_ATTACH"
	// Greeting is the line that a plugin prints before its own initialization, which may be long.
	Greeting = "mrt plugin starting"

	serviceName = "mrt.v1.Plugin"
)

// An Attachment has the environment and the directory that the host would have started the plugin with.
type Attachment struct {
	Env []string `json:"env"`
	Dir []byte   `json:"dir"`
}

// Stream is the plugin's end of a run.
type Stream = grpc.BidiStreamingServer[Request, Reply]

// A Server is the plugin's side of the service.
type Server interface {
	Describe(*Question) PluginDescription
	Run(Stream) error
}

// Plugins returns the set to hand to go-plugin. The host passes a nil server.
func Plugins(server Server) plugin.PluginSet {
	return plugin.PluginSet{"job": &service{server: server}}
}

type service struct {
	plugin.NetRPCUnsupportedPlugin
	server Server
}

var runStream = grpc.StreamDesc{
	StreamName: "Run", ServerStreams: true, ClientStreams: true,
	Handler: func(server any, stream grpc.ServerStream) error {
		return server.(Server).Run(&grpc.GenericServerStream[Request, Reply]{ServerStream: stream})
	},
}

var describeMethod = grpc.MethodDesc{
	MethodName: "Describe",
	Handler: func(server any, _ context.Context, decode func(any) error, _ grpc.UnaryServerInterceptor) (any, error) {
		var q *Question
		if err := decode(&q); err != nil {
			return nil, err
		}
		return server.(Server).Describe(q), nil
	},
}

func (s *service) GRPCServer(_ *plugin.GRPCBroker, server *grpc.Server) error {
	server.RegisterService(&grpc.ServiceDesc{
		ServiceName: serviceName, HandlerType: (*Server)(nil),
		Methods: []grpc.MethodDesc{describeMethod}, Streams: []grpc.StreamDesc{runStream},
	}, s.server)
	return nil
}

func (s *service) GRPCClient(_ context.Context, _ *plugin.GRPCBroker, conn *grpc.ClientConn) (any, error) {
	return Client{conn}, nil
}

// A Client is the host's side of the service.
type Client struct{ conn *grpc.ClientConn }

// Dispense returns the client of a plugin that go-plugin has connected to.
func Dispense(connected plugin.ClientProtocol) (Client, error) {
	client, err := connected.Dispense("job")
	if err != nil {
		return Client{}, err
	}
	return client.(Client), nil
}

// Describe asks what the plugin serves. Without a question, a pipeline's description is empty.
func (c Client) Describe(ctx context.Context, q *Question) (d PluginDescription, err error) {
	err = c.conn.Invoke(ctx, "/"+serviceName+"/Describe", q, &d, grpc.CallContentSubtype(jsonCodec{}.Name()))
	return d, err
}

// Run opens the run's stream.
func (c Client) Run(ctx context.Context) (grpc.BidiStreamingClient[Request, Reply], error) {
	stream, err := c.conn.NewStream(ctx, &runStream, "/"+serviceName+"/Run", grpc.CallContentSubtype(jsonCodec{}.Name()))
	return &grpc.GenericClientStream[Request, Reply]{ClientStream: stream}, err
}

// jsonCodec sends messages as JSON. They are few and small, so generated code would gain nothing.
type jsonCodec struct{}

func (jsonCodec) Name() string                       { return "mrtjson" }
func (jsonCodec) Marshal(v any) ([]byte, error)      { return json.Marshal(v) }
func (jsonCodec) Unmarshal(data []byte, v any) error { return json.Unmarshal(data, v) }

func init() { encoding.RegisterCodec(jsonCodec{}) }
