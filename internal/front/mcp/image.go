package mcp

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"image"
	"image/gif"
	"image/jpeg"
	"image/png"
	"io"
	"net/http"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// Model APIs refuse a whole conversation for one image beyond this, and allow far smaller ones once there are more.
const maxImageSide, maxImages = 8000, 20

var errDamagedImage = errors.New("it is damaged or incomplete")

// imageFormats are the formats that model APIs take, each with the bytes that end a complete file.
var imageFormats = map[string]struct {
	decodeConfig func(io.Reader) (image.Config, error)
	trailer      string
}{
	"image/png":  {png.DecodeConfig, "IEND"},
	"image/jpeg": {jpeg.DecodeConfig, "\xff\xd9"},
	"image/gif":  {gif.DecodeConfig, "\x00;"},
	"image/webp": {decodeWebPConfig, ""},
}

// isImage goes by content, not by name: a model's API refuses a whole conversation for one image that is not what it claims.
func isImage(data []byte) bool {
	_, known := imageFormats[http.DetectContentType(data)]
	return known
}

// gallery counts the images of one answer.
type gallery struct{ shown int }

// add returns an image for the answer, or why it is not shown.
func (g *gallery) add(data []byte) (sdk.Content, error) {
	if !isImage(data) {
		return nil, errDamagedImage
	}
	if g.shown == maxImages {
		return nil, fmt.Errorf("an answer has at most %d images", maxImages)
	}
	mediaType := http.DetectContentType(data)
	if err := checkImage(mediaType, data); err != nil {
		return nil, err
	}
	g.shown++
	return &sdk.ImageContent{MIMEType: mediaType, Data: data}, nil
}

// checkImage says why a model's API would refuse an image. It decodes no pixels, since a small file can hold gigabytes.
func checkImage(mediaType string, data []byte) error {
	format := imageFormats[mediaType]
	config, err := format.decodeConfig(bytes.NewReader(data))
	if err != nil || min(config.Width, config.Height) < 1 || !bytes.Contains(data, []byte(format.trailer)) {
		return errDamagedImage
	}
	if max(config.Width, config.Height) > maxImageSide {
		return fmt.Errorf("it has %d by %d pixels, and a side may have %d; save it smaller", config.Width, config.Height, maxImageSide)
	}
	return nil
}

// decodeWebPConfig reads the size from the first chunk, which has one of three forms (RFC 9649).
func decodeWebPConfig(from io.Reader) (image.Config, error) {
	data, err := io.ReadAll(from)
	if err != nil || len(data) < 26 || int64(binary.LittleEndian.Uint32(data[4:]))+8 > int64(len(data)) {
		return image.Config{}, errDamagedImage
	}
	var padded [12]byte
	copy(padded[:], data[20:])
	at := func(offset int) uint32 { return binary.LittleEndian.Uint32(padded[offset:]) }
	switch string(data[12:16]) {
	case "VP8 ":
		return image.Config{Width: int(at(6) & 0x3fff), Height: int(at(6) >> 16 & 0x3fff)}, nil
	case "VP8L":
		return image.Config{Width: int(at(1)&0x3fff) + 1, Height: int(at(1)>>14&0x3fff) + 1}, nil
	case "VP8X":
		return image.Config{Width: int(at(4)&0xffffff) + 1, Height: int(at(7)&0xffffff) + 1}, nil
	}
	return image.Config{}, errDamagedImage
}
