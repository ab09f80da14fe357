/* The OpenGL calls that the viewer makes, as gl.Name. Each is in OpenGL 3.3, OpenGL ES 3.0 and WebGL 2. */
#ifndef VIEWER_GL_H
#define VIEWER_GL_H

#include <stdbool.h>

#ifdef __EMSCRIPTEN__
#include <GLES3/gl3.h>
#define GL_CALL
#else
#include <SDL_opengl.h>
#define GL_CALL APIENTRY
#endif

#define GL_FUNCTIONS(X)                                                                              \
    X(void, ActiveTexture, GLenum)                                                                   \
    X(void, AttachShader, GLuint, GLuint)                                                            \
    X(void, BindBuffer, GLenum, GLuint)                                                              \
    X(void, BindFramebuffer, GLenum, GLuint)                                                         \
    X(void, BindTexture, GLenum, GLuint)                                                             \
    X(void, BindVertexArray, GLuint)                                                                 \
    X(void, BlendFuncSeparate, GLenum, GLenum, GLenum, GLenum)                                       \
    X(void, BufferData, GLenum, GLsizeiptr, const void *, GLenum)                                    \
    X(void, Clear, GLbitfield)                                                                       \
    X(void, ClearColor, GLfloat, GLfloat, GLfloat, GLfloat)                                          \
    X(void, CompileShader, GLuint)                                                                   \
    X(GLuint, CreateProgram, void)                                                                   \
    X(GLuint, CreateShader, GLenum)                                                                  \
    X(void, DeleteBuffers, GLsizei, const GLuint *)                                                  \
    X(void, DeleteFramebuffers, GLsizei, const GLuint *)                                             \
    X(void, DeleteProgram, GLuint)                                                                   \
    X(void, DeleteShader, GLuint)                                                                    \
    X(void, DeleteTextures, GLsizei, const GLuint *)                                                 \
    X(void, DeleteVertexArrays, GLsizei, const GLuint *)                                             \
    X(void, Disable, GLenum)                                                                         \
    X(void, DrawArrays, GLenum, GLint, GLsizei)                                                      \
    X(void, DrawBuffers, GLsizei, const GLenum *)                                                    \
    X(void, DrawElements, GLenum, GLsizei, GLenum, const void *)                                     \
    X(void, Enable, GLenum)                                                                          \
    X(void, EnableVertexAttribArray, GLuint)                                                         \
    X(void, FramebufferTexture2D, GLenum, GLenum, GLenum, GLuint, GLint)                             \
    X(void, FrontFace, GLenum)                                                                       \
    X(void, GenBuffers, GLsizei, GLuint *)                                                           \
    X(void, GenFramebuffers, GLsizei, GLuint *)                                                      \
    X(void, GenTextures, GLsizei, GLuint *)                                                          \
    X(void, GenVertexArrays, GLsizei, GLuint *)                                                      \
    X(void, GenerateMipmap, GLenum)                                                                  \
    X(GLenum, GetError, void)                                                                        \
    X(void, GetIntegerv, GLenum, GLint *)                                                            \
    X(void, GetProgramInfoLog, GLuint, GLsizei, GLsizei *, GLchar *)                                 \
    X(void, GetProgramiv, GLuint, GLenum, GLint *)                                                   \
    X(const GLubyte *, GetString, GLenum)                                                            \
    X(GLint, GetUniformLocation, GLuint, const GLchar *)                                             \
    X(void, LinkProgram, GLuint)                                                                     \
    X(void, ReadBuffer, GLenum)                                                                      \
    X(void, ReadPixels, GLint, GLint, GLsizei, GLsizei, GLenum, GLenum, void *)                      \
    X(void, Scissor, GLint, GLint, GLsizei, GLsizei)                                                 \
    X(void, ShaderSource, GLuint, GLsizei, const GLchar *const *, const GLint *)                     \
    X(void, TexImage2D, GLenum, GLint, GLint, GLsizei, GLsizei, GLint, GLenum, GLenum, const void *) \
    X(void, TexParameteri, GLenum, GLenum, GLint)                                                    \
    X(void, Uniform1i, GLint, GLint)                                                                 \
    X(void, Uniform3fv, GLint, GLsizei, const GLfloat *)                                             \
    X(void, Uniform4fv, GLint, GLsizei, const GLfloat *)                                             \
    X(void, UniformMatrix4fv, GLint, GLsizei, GLboolean, const GLfloat *)                            \
    X(void, UseProgram, GLuint)                                                                      \
    X(void, VertexAttrib4f, GLuint, GLfloat, GLfloat, GLfloat, GLfloat)                              \
    X(void, VertexAttribPointer, GLuint, GLint, GLenum, GLboolean, GLsizei, const void *)            \
    X(void, Viewport, GLint, GLint, GLsizei, GLsizei)

typedef struct gl_functions {
#define GL_MEMBER(result, name, ...) result(GL_CALL *name)(__VA_ARGS__); /* NOLINT(bugprone-macro-parentheses) */
    GL_FUNCTIONS(GL_MEMBER)
} gl_functions;

extern gl_functions gl;

/* Fills `gl` for the current context, as with SDL_GL_GetProcAddress. In the browser `find` is not used. */
bool gl_load(void *(*find)(const char *name));

#endif
