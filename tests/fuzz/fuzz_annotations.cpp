// Reads the bytes as the boxes of pictures in COCO's and YOLO's forms, as transcripts, and as conversations.
#include <fstream>

#include "core/samples/box_labels.h"
#include "core/samples/conversations.h"
#include "core/samples/transcripts.h"
#include "tests/fuzz/harness.h"

namespace ql::fuzz {

void tryBytes(std::string_view bytes) {
    using namespace std::string_literals;
    static const FileList kFiles("samples/", "0.png\0001.png\0"s);
    static const Path kYolo = std::filesystem::temp_directory_path() / "labels";
    std::filesystem::create_directory(kYolo);
    std::ofstream(kYolo / "0.txt", std::ios::binary) << bytes;
    for (const Path& labels : {kYolo, fileOf(bytes, ".json")})
        attempt([&] { readBoxLabels(labels, "samples", kFiles, {"cat", "dog"}, {}); });
    for (const char* ending : {".txt", ".tsv", ".jsonl"})
        attempt([&] { readTranscripts(fileOf(bytes, ending), bytes.size() % 3 == 0 ? "2" : "", 2, kFiles, {}); });
    for (const char* ending : {".json", ".jsonl"})
        attempt([&] {
            if (const Path path = fileOf(bytes, ending); holdsConversations(path)) openConversations(path, {});
        });
}

}  // namespace ql::fuzz
