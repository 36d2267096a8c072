<?xml version="1.0" encoding="UTF-8"?>
<component type="desktop-application">
  <id>io.quantlens.Quantlens</id>
  <name>Quantlens</name>
  <summary>See where an ONNX model loses precision, fix it, and export it</summary>
  <metadata_license>CC0-1.0</metadata_license>
  <description>
    <p>
      Quantlens draws an ONNX model, runs it on your samples, and lets you give each node a precision: FP32, FP16, BF16 or
      INT8. It plots every activation, ranks the layers that hurt, searches for the cheapest mix that is accurate enough,
      and exports the very graph that it previewed.
    </p>
  </description>
  <launchable type="desktop-id">quantlens.desktop</launchable>
  <provides>
    <binary>quantlens</binary>
    <binary>quantlens-cli</binary>
    <mediatype>application/x-onnx</mediatype>
  </provides>
  <content_rating type="oars-1.1"/>
</component>
