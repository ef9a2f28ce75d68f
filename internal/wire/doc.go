// Package wire is the protocol between mrt and its plugins. A plugin must be built with the
// SDK of the mrt that runs it, and the handshake refuses any other version.
//
// # Start
//
// The host starts a plugin as hashicorp/go-plugin prescribes, with [Handshake]. Other lines may
// come before the handshake's. Messages travel over gRPC as JSON.
//
// # Batches
//
// A batch is records laid end to end. A record is three unsigned varints, the lengths of
// its key, order and value, followed by those bytes. Key "hi" with value "1" is
//
//	02 00 01 'h' 'i' '1'
//
// A mapper's batch is instead some blocks, each in the [BlockForm] that suits its source.
//
// # A run
//
// A process serves one role in each Run stream, and only one stream unless its Done says Reusable.
// Batches lie in a [Mapping] that both sides
// share, and messages only announce them. Each direction has [Slots] slots, used in turn.
// The host sends Start, any number of Input, then End. The plugin answers each Input with
// Consumed, after the Output that it gave rise to, and the host answers each Output with
// Free. A batch that outgrows a slot goes in pieces, all but the last marked More. The run
// ends with Done or with a Failure.
package wire
