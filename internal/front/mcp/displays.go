package mcp

import (
	"fmt"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/pkg/client"
)

// displayImage is the image of a display, or the words that say why it is not shown. A display without one has nil.
type displayImage struct{ content sdk.Content }

func (i displayImage) parts() []sdk.Content {
	if i.content == nil {
		return nil
	}
	return []sdk.Content{i.content}
}

func (g *gallery) ofDisplays(displays []v1alpha1.Display) []displayImage {
	images := make([]displayImage, len(displays))
	for i, display := range displays {
		notShown := func(why any) sdk.Content {
			return text(fmt.Sprintf("The image of display %d is not shown: %v.", i+1, why))
		}
		switch {
		case !client.IsImage(display):
		case !display.Kept():
			images[i].content = notShown("it did not fit in the tool's output limit")
		case display.MediaType == "image/svg+xml":
			images[i].content = notShown("it is an SVG; display a PNG")
		default:
			var err error
			if images[i].content, err = g.add(display.Base64); err != nil {
				images[i].content = notShown(err)
			}
		}
	}
	return images
}
