/* Row 11's peers, with their default options and no post-processing. */
#include "model.h"

#include <assimp/Importer.hpp>
#include <assimp/scene.h>
#include <tiny_gltf.h>

static const void *data_of(const tinygltf::Model &model, int index) {
    const tinygltf::Accessor &accessor = model.accessors[size_t(index)];
    const tinygltf::BufferView &view = model.bufferViews[size_t(accessor.bufferView)];
    return model.buffers[size_t(view.buffer)].data.data() + view.byteOffset + accessor.byteOffset;
}

uint64_t peer_tinygltf(const workload *, const contestant *self) {
    tinygltf::Model model;
    std::string error, warning;
    bool loaded = tinygltf::TinyGLTF().LoadBinaryFromFile(&model, &error, &warning, self->path);
    require(loaded, "tinygltf", error.c_str());
    uint64_t sum = 0;
    for (const tinygltf::Mesh &mesh : model.meshes) {
        for (const tinygltf::Primitive &primitive : mesh.primitives) {
            int positions = primitive.attributes.at("POSITION");
            sum += checksum_vertices(data_of(model, positions), data_of(model, primitive.attributes.at("NORMAL")),
                                     data_of(model, primitive.attributes.at("TEXCOORD_0")), 2,
                                     model.accessors[size_t(positions)].count);
            sum +=
                checksum_indices(data_of(model, primitive.indices), model.accessors[size_t(primitive.indices)].count);
        }
    }
    return sum;
}

uint64_t peer_assimp(const workload *, const contestant *self) {
    Assimp::Importer importer;
    const aiScene *scene = importer.ReadFile(self->path, 0);
    require(scene != nullptr, "assimp", importer.GetErrorString());
    uint64_t sum = 0;
    for (unsigned i = 0; scene && i < scene->mNumMeshes; i++) {
        const aiMesh *mesh = scene->mMeshes[i];
        sum += checksum_vertices(mesh->mVertices, mesh->mNormals, mesh->mTextureCoords[0], 3, mesh->mNumVertices);
        for (const aiFace *face = mesh->mFaces; face < mesh->mFaces + mesh->mNumFaces; face++)
            sum += face->mIndices[0] + face->mIndices[1] + face->mIndices[2];
    }
    return sum;
}
