using System.Text.Json;

namespace Greeter;

public class Function
{
    // A handler of streams needs no serializer package.
    public Stream Handle(Stream input)
    {
        var name = JsonDocument.Parse(input).RootElement.GetProperty("name").GetString();
        return new MemoryStream(JsonSerializer.SerializeToUtf8Bytes(new { message = $"Hello, {name}" }));
    }
}
